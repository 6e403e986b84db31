/* The `array_shared` variant: a kernel's local arrays in shared memory, a slice for each thread. */
#pragma once

#include "base/reason.h"

/* `block_threads` is the largest block; a launch with a larger one fails. `most_shared_bytes` is
 * the static shared memory that a block may have: the slices, and what the kernel declares itself.
 * Take any dynamic shared memory off it first. Replaces `*text`, which must come from malloc.
 * False, with the text unchanged, unless the move fits and is proven to keep the results. */
bool ptx_array_shared(char **text, const char *symbol, int block_threads, int most_shared_bytes,
                      struct reason *why);
