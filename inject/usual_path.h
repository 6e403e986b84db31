/* Between two launches the driver has had the processor's caches and its branch predictor. So what
 * a launch costs is the lines of code and data that it touches, and the jumps that it takes. */
#pragma once

/* All that it calls is inlined, but for what is off the usual path. */
#define STRAIGHT_LINE __attribute__((hot, flatten))
#define OFF_USUAL_PATH __attribute__((cold, noinline))

#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)
