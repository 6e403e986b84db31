/* For code that runs at every launch. Between two launches the driver has had the processor's
 * caches, so such code costs by the lines of memory that it touches more than by its instructions.
 */
#pragma once

/* All that the function calls is inlined into it, but for what is RARELY_CALLED. */
#define HOT_PATH __attribute__((hot, flatten))
#define RARELY_CALLED __attribute__((cold, noinline))
