/* Which launches `spillscope sweep` wants replayed, and telling it what came of each. */
#pragma once

#include "inject/replay/launch.h"
#include "inject/state/shapes.h"

/* Once, when the library starts. schema/trials.h describes the folder. */
bool orders_read(const char *folder, struct reason *why);

/* Before each launch that will run. If it is wanted, and no other process has taken its kernel, it
 * is replayed. Does not return if the program's memory or context is lost by that. */
void orders_offer_launch(struct context *context, const struct shape *shape,
                         const struct program_launch *launch);
