/* The usual path is that of an untraced launch whose shape is settled. Between two launches the
 * driver has had the processor's caches and its branch predictor, so what costs time there is each
 * call and each jump taken. These make the path one straight function. */
#pragma once

/* For where it starts: all that it calls is inlined, but for what is off it. */
#define STARTS_USUAL_PATH __attribute__((hot, flatten))
#define OFF_USUAL_PATH __attribute__((cold, noinline))

#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)
