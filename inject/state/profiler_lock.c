#include "inject/state/profiler_lock.h"

#include "inject/state/bounded_wait.h"

static atomic_bool is_taken, is_starting_cupti;
static atomic_int withholders;

bool profiler_lock_take(bool wait) {
    assert(!profiler_lock_is_mine());
    struct bounded_wait waited = bounded_wait_start();
    while (withholders || atomic_exchange(&is_taken, true))
        if (withholders || !wait ||
            !bounded_wait_pause(&waited, is_starting_cupti ? CUPTI_START_GRACE_NS : 0))
            return false;
    if (withholders) {
        is_taken = false;
        return false;
    }
    threads_self()->has_profiler_lock = true;
    return true;
}

void profiler_lock_release(void) {
    assert(profiler_lock_is_mine());
    threads_self()->has_profiler_lock = false;
    is_taken = false;
}

bool profiler_lock_is_mine(void) {
    return threads_self()->has_profiler_lock;
}

void profiler_lock_set_starting_cupti(bool is_starting) {
    assert(profiler_lock_is_mine());
    is_starting_cupti = is_starting;
}

bool profiler_lock_withhold(void) {
    withholders++;
    /* The holder soon stops waiting for the GPU, so this waits mostly for calls to CUPTI. */
    for (struct bounded_wait waited = bounded_wait_start(); is_taken;)
        if (!bounded_wait_pause(&waited, CUPTI_START_GRACE_NS))
            return false;
    return true;
}

void profiler_lock_allow(void) {
    assert(withholders > 0);
    withholders--;
}

bool profiler_lock_is_withheld(void) {
    return withholders > 0;
}
