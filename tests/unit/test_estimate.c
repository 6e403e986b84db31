#include "tests/unit/unit.h"

#include "inject/estimate.h"

enum { LAUNCHES = 1000000, HOST_NS = 5000, GAP_NS = 60000000 };

/* Traces as the sampler does: a window of some 500 launches every 60 ms, and all while launches
 * are slow. Returns the estimated total over the true one. */
static double ratio(int64_t (*duration_of)(int launch), uint64_t seed, uint32_t first_correlation) {
    struct estimate estimate = {0};
    double true_ns = 0;
    double timed_ns = 0;
    int64_t untraced = 0;
    int64_t window = 16000;
    uint64_t now_ns = 1;
    uint64_t next_window_ns = 0;
    for (int i = 0; i < LAUNCHES; i++) {
        int64_t ns = duration_of(i);
        uint32_t correlation = first_correlation + (uint32_t)i;
        if (!window && now_ns >= next_window_ns) {
            window = 256 + unit_random(&seed) % 512;
            estimate_note_gap(&estimate, (struct gap){correlation - 1, untraced});
            untraced = 0;
        }
        if (window) {
            estimate_note_time(&estimate, correlation, now_ns, ns);
            timed_ns += (double)ns;
            window -= ns < 120000;
            next_window_ns = now_ns + GAP_NS;
        } else {
            untraced++;
        }
        true_ns += (double)ns;
        now_ns += ns > HOST_NS ? (uint64_t)ns : HOST_NS;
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
    return 1000 + launch / 250;
}
static int64_t slow_late(int launch) {
    return launch < LAUNCHES - 20000 ? 2000 : 200000;
}
static int64_t slow_early(int launch) {
    return launch > 20000 ? 2000 : 200000;
}

TEST(is_within_three_percent) {
    int64_t (*const runs[])(int) = {steady, every_sixteenth, drifting, slow_late, slow_early};
    for (size_t i = 0; i < sizeof runs / sizeof *runs; i++)
        for (uint64_t seed = 0; seed < 4; seed++)
            assert_float_equal(ratio(runs[i], seed, seed ? 1 : UINT32_MAX - LAUNCHES / 2), 1, 0.03);
}

TEST(keeps_every_launch_when_records_are_late) {
    struct estimate estimate = {0};
    for (uint32_t gap = 1; gap <= 3 * ESTIMATE_WAITING_GAPS; gap++)
        estimate_note_gap(&estimate, (struct gap){100 * gap, 10});
    assert_true(estimate_gaps(&estimate, 5).launches == 0);
    estimate_note_time(&estimate, 150, 1, 700);
    assert_true(estimate_gaps(&estimate, 5).launches == 245);
    assert_true(estimate_gaps(&estimate, 5).ns == 245 * 700);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(is_within_three_percent),
                                       cmocka_unit_test(keeps_every_launch_when_records_are_late)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
