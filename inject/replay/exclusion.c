#include "inject/replay/exclusion.h"

#include "inject/state/bounded_wait.h"

static atomic_bool is_taken;
static atomic_int open_calls, waiting_calls;
static _Atomic int64_t lapses_at_ns = INT64_MAX;

static bool is_shut_out(void) {
    return is_taken && clock_now_ns() < lapses_at_ns;
}

/* A call that waits does not count as open, or the replay would wait for it in turn. */
static void wait_until_released(void) {
    waiting_calls++;
    open_calls--;
    for (int64_t since_ns = clock_now_ns(); is_shut_out();)
        clock_pause(since_ns);
    open_calls++;
    waiting_calls--;
}

void exclusion_begin_call(void) {
    open_calls++;
    while (is_shut_out())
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

void exclusion_lapse_in(int64_t ns) {
    lapses_at_ns = clock_now_ns() + ns;
}

bool exclusion_is_awaited(void) {
    return waiting_calls > 0;
}
