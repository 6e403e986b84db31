/* Finds all the memory that a launch could write, or why that cannot be known or put back. */
#pragma once

#include "inject/replay/launch.h"
#include "inject/replay/pinned.h"
#include "inject/state/contexts.h"

/* Zeroed, it is empty. Release it with reach_clear, also after a failure. */
struct reach {
    struct allocation_list on_device;
    struct pinned pinned;
};

/* `variables` are those of the kernel's own module. The context must be current. */
bool reach_find(struct reach *reach, const struct context *context,
                const struct argument_words *arguments, const struct allocation_list *variables,
                struct reason *why);
void reach_clear(struct reach *reach);
