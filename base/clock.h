/* Monotonic time in nanoseconds. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t clock_read_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC);
}

/* Cheaper than clock_now_ns, and up to a few milliseconds behind it. */
static inline int64_t clock_rough_ns(void) {
    return clock_read_ns(CLOCK_MONOTONIC_COARSE);
}

static inline struct timespec clock_timespec(int64_t ns) {
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

/* One step of a poll that began at `since_ns`: spins at first, since most waits are short, and
 * then naps for a sixteenth of the time waited. */
static inline void clock_pause(int64_t since_ns) {
    int64_t waited_ns = clock_now_ns() - since_ns;
    if (waited_ns > 200 * MICROSECOND) {
        struct timespec nap =
            clock_timespec(waited_ns < 16 * MILLISECOND ? waited_ns / 16 : MILLISECOND);
        nanosleep(&nap, NULL);
    }
}
