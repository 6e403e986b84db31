/* When a gap in the trace ends, on a clock that the test moves. */
#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inject/policy/trace_schedule.h"

#define LAUNCH_NS (4 * MICROSECOND)
#define USUAL_SWITCH_NS (20 * MICROSECOND)

/* In a gap, the schedule reads the clock at one launch in so many. */
enum { CLOCK_EVERY_LAUNCHES = 7 };

static struct {
    int64_t now_ns, switch_ns;
    struct trace_schedule schedule;
    struct launch_pace pace;
} run;

static int64_t now_ns(void) {
    return run.now_ns;
}

static bool may_switch(bool on) {
    (void)on;
    return true;
}

static bool switch_trace(bool on) {
    (void)on;
    run.now_ns += run.switch_ns;
    return true;
}

static int64_t longest_gap(int64_t launches) {
    (void)launches;
    return INT64_MAX;
}

/* Returns how many launches came before the first whose being traced equals `is_traced`. */
static int launch_until(bool is_traced) {
    int launches = 0;
    for (; trace_schedule_launch(&run.schedule, &run.pace, 1, false) != is_traced; launches++) {
        assert_true(launches < 10000000);
        run.now_ns += LAUNCH_NS;
    }
    return launches;
}

/* With a budget of 1%, up to the first launch of the gap that follows so many others. */
static void run_into_gap(int earlier_gaps) {
    static const struct trace_controls controls = {now_ns, now_ns, may_switch, switch_trace,
                                                   longest_gap};
    run.now_ns = 0;
    run.switch_ns = USUAL_SWITCH_NS;
    run.pace = (struct launch_pace){0};
    trace_schedule_start(&run.schedule, &controls, 0.01, 0);
    launch_until(false);
    for (int gap = 0; gap < earlier_gaps; gap++) {
        launch_until(true);
        launch_until(false);
    }
}

TEST(a_pause_ends_a_gap_that_had_many_launches_to_go) {
    for (int earlier_gaps = 1; earlier_gaps <= 20; earlier_gaps++) {
        run_into_gap(earlier_gaps);
        assert_true(launch_until(true) > 1000);
        run_into_gap(earlier_gaps);
        run.now_ns += 300 * MILLISECOND;
        assert_in_range(launch_until(true), 0, CLOCK_EVERY_LAUNCHES - 1);
    }
}

/* As when the thread is preempted while it turns the trace on. At 1%, 10 ms take 1 s to earn. */
TEST(a_slow_switch_is_paid_for_by_a_gap_that_a_short_pause_does_not_end) {
    run_into_gap(3);
    run.switch_ns = 10 * MILLISECOND;
    launch_until(true);
    run.switch_ns = USUAL_SWITCH_NS;
    launch_until(false);
    int64_t closed_ns = run.now_ns;
    run.now_ns += 300 * MILLISECOND;
    launch_until(true);
    assert_in_range(run.now_ns - closed_ns, SECOND, 2200 * MILLISECOND);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_ends_a_gap_that_had_many_launches_to_go),
        cmocka_unit_test(a_slow_switch_is_paid_for_by_a_gap_that_a_short_pause_does_not_end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
