#include "inject/replay/exclusion.h"

#include "inject/state/bounded_wait.h"

static atomic_bool is_taken;
static atomic_int open_calls;

/* A call that waits does not count as open, or the replay would wait for it in turn. */
static void wait_until_released(void) {
    open_calls--;
    for (int64_t since_ns = clock_now_ns(); is_taken;)
        clock_pause(since_ns);
    open_calls++;
}

void exclusion_begin_call(void) {
    open_calls++;
    while (is_taken)
        wait_until_released();
}

void exclusion_end_call(void) {
    open_calls--;
}

bool exclusion_take(void) {
    while (atomic_exchange(&is_taken, true))
        wait_until_released();
    for (struct bounded_wait wait = bounded_wait_start(); open_calls > 1;) {
        if (!bounded_wait_pause(&wait, 0)) {
            exclusion_release();
            return false;
        }
    }
    return true;
}

void exclusion_release(void) {
    is_taken = false;
}
