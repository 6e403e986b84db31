/* A wait for another thread that gives up at the deadline. */
#pragma once

#include "base/clock.h"
#include "inject/state/root.h"

/* The grace that other threads allow for CUPTI's collectors to start. That waits for no kernel, but
 * can take a second. */
#define CUPTI_START_GRACE_NS (5 * SECOND)

struct bounded_wait {
    int64_t started_ns, counted_from_ns;
};

static inline struct bounded_wait bounded_wait_start(void) {
    assert(!root_is_locked());
    int64_t now_ns = clock_now_ns();
    return (struct bounded_wait){now_ns, now_ns};
}

/* Pauses briefly. False once the deadline has passed. While the wait is younger than `grace_ns`,
 * its time does not count towards the deadline. */
static inline bool bounded_wait_pause(struct bounded_wait *wait, int64_t grace_ns) {
    clock_pause(wait->started_ns);
    int64_t now_ns = clock_now_ns();
    if (now_ns - wait->started_ns < grace_ns)
        wait->counted_from_ns = now_ns;
    return now_ns - wait->counted_from_ns < root.deadline_ns;
}
