#include "tests/unit/unit.h"

#include "inject/estimate.h"
#include "inject/window.h"

enum { LAUNCHES = 400000, HOST_NS = 6000, TRACING_NS = 2400, QUEUE = 1024 };

/* A host that launches up to a queue's length ahead of the GPU, at a pace that wanders. */
struct machine {
    uint64_t host_ns, gpu_ns, ends_ns[QUEUE];
};

/* Returns when the kernel starts. */
static uint64_t enqueue(struct machine *machine, int launch, uint64_t call_ns, int64_t ns) {
    uint64_t *slot = &machine->ends_ns[launch % QUEUE];
    machine->host_ns = (*slot > machine->host_ns ? *slot : machine->host_ns) + call_ns;
    uint64_t start_ns = machine->gpu_ns > machine->host_ns ? machine->gpu_ns : machine->host_ns;
    *slot = machine->gpu_ns = start_ns + (uint64_t)ns + 1000;
    return start_ns;
}

/* Traces as the sampler does with a budget of 1%. Returns the estimated total over the true one. */
static double ratio(int64_t (*duration_of)(int launch), uint64_t seed, uint32_t first_correlation) {
    struct estimate estimate = {0};
    struct machine machine = {0};
    double true_ns = 0;
    double timed_ns = 0;
    int64_t untraced = 0;
    int64_t credit_ns = 20000000;
    struct window_planner planner = {0};
    struct moment due = {0};
    uint64_t call_ns = HOST_NS;
    for (int i = 0; i < LAUNCHES; i++) {
        int64_t ns = duration_of(i);
        uint32_t correlation = first_correlation + (uint32_t)i;
        if (credit_ns < 0 && ((int64_t)machine.host_ns >= due.ns || i >= due.launches)) {
            credit_ns = ((int64_t)machine.host_ns - planner.last.ns) / 100;
            call_ns = HOST_NS + unit_random(&seed) % (HOST_NS / 5);
            estimate_note_gap(&estimate, (struct gap){correlation - 1, untraced});
            untraced = 0;
        }
        uint64_t called_ns = machine.host_ns;
        uint64_t start_ns = enqueue(&machine, i, call_ns + (credit_ns < 0 ? 0 : TRACING_NS), ns);
        true_ns += (double)ns;
        untraced += credit_ns < 0;
        if (credit_ns < 0)
            continue;
        estimate_note_time(&estimate, correlation, start_ns, ns);
        timed_ns += (double)ns;
        int64_t pace_ns = window_pace_ns(&planner);
        credit_ns -=
            window_launch_cost_ns(1, pace_ns ? pace_ns : (int64_t)(machine.host_ns - called_ns));
        if (credit_ns < 0)
            due = window_plan(&planner, (struct moment){(int64_t)machine.host_ns, i},
                              100 * window_cost_ns(unit_random(&seed), 0));
    }
    return (timed_ns + estimate_gaps(&estimate, untraced).ns) / true_ns;
}

static int64_t steady(int launch) {
    (void)launch;
    return 2000;
}
static int64_t every_sixteenth(int launch) {
    return launch % 16 ? 2000 : 40000;
}
static int64_t drifting(int launch) {
    return 1000 + launch / 100;
}
static int64_t slow_late(int launch) {
    return launch < LAUNCHES - 10000 ? 700 : 100000;
}
static int64_t slow_early(int launch) {
    return launch > 10000 ? 700 : 100000;
}
static int64_t slow_by_turns(int launch) {
    return launch / 20000 % 2 ? 700 : 30000;
}

TEST(is_within_three_percent) {
    int64_t (*const runs[])(int) = {steady,    every_sixteenth, drifting,
                                    slow_late, slow_early,      slow_by_turns};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++)
        for (uint64_t seed = 0; seed < 40; seed++)
            assert_float_equal(ratio(runs[i], seed, seed ? 1 : UINT32_MAX - LAUNCHES / 2), 1, 0.03);
}

static int64_t slow_in_bursts(int launch) {
    return launch / 300 % 2 ? 700 : 30000;
}
static int64_t rarely_slow(int launch) {
    return launch % 100 ? 700 : 1000000;
}

/* Each window sees little of these patterns, so one run is rough. Many must not lean one way. */
TEST(is_fair_to_coarse_patterns) {
    enum { SEEDS = 40 };
    int64_t (*const runs[])(int) = {slow_in_bursts, rarely_slow};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++) {
        double sum = 0;
        for (uint64_t seed = 0; seed < SEEDS; seed++) {
            double one = ratio(runs[i], seed, 1);
            assert_float_equal(one, 1, 0.3);
            sum += one;
        }
        assert_float_equal(sum / SEEDS, 1, 0.08);
    }
}

TEST(keeps_every_launch_when_records_are_late) {
    struct estimate estimate = {0};
    for (uint32_t gap = 1; gap <= 3 * ESTIMATE_WAITING_GAPS; gap++)
        estimate_note_gap(&estimate, (struct gap){100 * gap, 10});
    assert_true(estimate_gaps(&estimate, 5).launches == 0);
    int launches = 3 * ESTIMATE_WAITING_GAPS * 10 + 5;
    estimate_note_time(&estimate, 150, 1, 700);
    assert_true(estimate_gaps(&estimate, 5).launches == launches);
    assert_true(estimate_gaps(&estimate, 5).ns == launches * 700);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_within_three_percent),
                                       cmocka_unit_test(is_fair_to_coarse_patterns),
                                       cmocka_unit_test(keeps_every_launch_when_records_are_late)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
