/* A launch of the program's, as much of it as is needed to make it again with another function. */
#pragma once

#include "base/containers.h"
#include "collectors/api.h"

enum { MOST_LAUNCH_ATTRIBUTES = 32 };

struct program_launch {
    CUfunction handle; /* As the program gave it; it may be a CUkernel. */
    CUlaunchConfig config;
    void **parameters, **extra;
};

bool launch_is_cooperative(const struct program_launch *launch);

/* Queues it with `function`. It keeps all attributes but those that tie it to other launches. */
CUresult launch_again(const struct program_launch *launch, CUfunction function);

struct argument_words {
    ARRAY(CUdeviceptr) all;
};

/* Each aligned word of its arguments that could be an address. `function` is the handle as a
 * CUfunction. The caller frees the items, also after a failure. */
bool launch_list_words(const struct program_launch *launch, CUfunction function,
                       struct argument_words *words, struct reason *why);
