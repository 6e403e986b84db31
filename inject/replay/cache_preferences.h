/* The split between L1 and shared memory that the program has asked for each function. The driver
 * does not give it back, and a variant without it can be half again as slow. Any thread may call,
 * without the root lock. */
#pragma once

#include "collectors/api.h"

/* `handle` is a CUfunction or a CUkernel. */
void cache_preferences_set(const void *handle, CUfunc_cache preference);

/* For a launch of `handle`, which stands for `function`. */
CUfunc_cache cache_preferences_get(const void *handle, CUfunction function);
