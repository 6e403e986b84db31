#include "tests/unit/simulated_run.h"

#include <math.h>

enum { LAUNCHES = 400000, SEEDS = 10, MANY_SEEDS = 40 };

#define PATTERN(name, ns)                \
    static struct launch name(int i) {   \
        (void)i;                         \
        return (struct launch){0, (ns)}; \
    }

PATTERN(steady, 2000)
PATTERN(every_sixteenth, i % 16 ? 2000 : 40000)
PATTERN(every_seventh, i % 7 ? 1000 : 20000)
PATTERN(drifting, 1000 + i / 100)
PATTERN(slow_late, i < LAUNCHES - 10000 ? 700 : 100000)
PATTERN(slow_early, i > 10000 ? 700 : 100000)
PATTERN(slow_by_turns, i / 20000 % 2 ? 700 : 30000)

PATTERN(slower_after_a_while, i < 30000 ? 5000 : 9000)
PATTERN(slow_in_bursts, i / 300 % 2 ? 700 : 30000)
PATTERN(slow_in_brief_bursts, i % 1000 < 100 ? 50000 : 3000)
PATTERN(slow_in_bursts_behind_the_host, i / 300 % 2 ? 700 : 4000)
PATTERN(rarely_slow, i % 100 ? 700 : 1000000)
PATTERN(very_rarely_slow, i % 5000 ? 700 : 10000000)
PATTERN(saw, 1000 + i % 4096 * 10)

/* A step of 400 launches, where one shape of eight is slow in the first layers. */
static struct launch layers(int i) {
    return (struct launch){i % 8, i % 8 == 3 && i % 400 < 100 ? 40000 : 10000};
}

struct outcome {
    double worst_error, mean_error, traced_share;
};

static struct outcome run_seeds(struct program program, bool keeps_to_budget, int seeds) {
    struct outcome outcome = {0};
    for (int seed = 0; seed < seeds; seed++, program.host_ns += 100) {
        struct model *model = calloc(1, sizeof *model);
        assert_non_null(model);
        model->seed = (uint64_t)seed;
        model->first_correlation = seed ? 1 : UINT32_MAX - (uint32_t)program.launches / 2;
        model->keeps_to_budget = keeps_to_budget;
        model_run(model, program);
        for (int shape = 0; shape < SHAPES && model->shapes[shape].true_ns > 0; shape++)
            outcome.worst_error = fmax(outcome.worst_error, fabs(model_ratio(model, shape) - 1));
        outcome.mean_error += (model_ratio(model, 0) - 1) / seeds;
        outcome.traced_share += (double)model->traced / program.launches / seeds;
        free(model);
    }
    return outcome;
}

static const struct program fine_programs[] = {{steady, LAUNCHES, 4000},
                                               {every_sixteenth, LAUNCHES, 4000},
                                               {drifting, LAUNCHES, 4000},
                                               {slow_late, LAUNCHES, 4000},
                                               {slow_early, LAUNCHES, 4000},
                                               {slow_by_turns, LAUNCHES, 4000},
                                               {0}};

TEST(fine_patterns_are_within_three_percent_on_any_budget) {
    for (const struct program *program = fine_programs; program->launch; program++) {
        assert_float_equal(run_seeds(*program, true, MANY_SEEDS).worst_error, 0, 0.03);
        assert_float_equal(run_seeds(*program, false, SEEDS).worst_error, 0, 0.03);
    }
}

TEST(coarse_patterns_need_the_automatic_budget) {
    static const struct program programs[] = {{slower_after_a_while, 40000, 4000},
                                              {slow_in_bursts, 4 * LAUNCHES, 4000},
                                              {slow_in_brief_bursts, 4 * LAUNCHES, 4000},
                                              {slow_in_bursts_behind_the_host, LAUNCHES, 4000},
                                              {rarely_slow, LAUNCHES, 4000},
                                              {very_rarely_slow, LAUNCHES, 4000},
                                              {saw, LAUNCHES, 4000},
                                              {layers, 40000, 45000},
                                              {0}};
    for (const struct program *program = programs; program->launch; program++) {
        assert_true(run_seeds(*program, true, SEEDS).worst_error > 0.03 ||
                    run_seeds(*program, true, MANY_SEEDS).worst_error > 0.03);
        assert_float_equal(run_seeds(*program, false, SEEDS).worst_error, 0, 0.03);
    }
}

static struct {
    int shapes, period, slow_launches;
    int64_t quick_ns, slow_ns;
} drawn;

static struct launch drawn_pattern(int i) {
    int shape = i % drawn.shapes;
    bool is_slow = shape == 0 && i % drawn.period < drawn.slow_launches;
    return (struct launch){shape, is_slow ? drawn.slow_ns : drawn.quick_ns};
}

static double draw_up_to(double most, uint64_t *seed) {
    return pow(most, unit_random(seed) % 1000 / 1000.0);
}

TEST(any_regular_pattern_is_within_three_percent) {
    for (uint64_t number = 0, seed = 1; number < 200; number++) {
        drawn.shapes = 1 << unit_random(&seed) % 4;
        drawn.period = drawn.shapes * (int)(2 * draw_up_to(1000.0 / drawn.shapes, &seed));
        drawn.slow_launches = 1 + (int)unit_random(&seed) % (drawn.period / 2);
        drawn.quick_ns = 1000 << unit_random(&seed) % 5;
        drawn.slow_ns = (int64_t)((double)drawn.quick_ns * draw_up_to(100, &seed));
        struct program program = {drawn_pattern, 20000 << unit_random(&seed) % 6,
                                  number % 2 ? 4000 : 44000};
        assert_float_equal(run_seeds(program, false, 1).worst_error, 0, 0.03);
    }
}

/* The schedule looks at the clock on every seventh launch. */
TEST(windows_open_at_any_place_in_a_pattern_of_seven) {
    struct outcome outcome =
        run_seeds((struct program){every_seventh, LAUNCHES, 44000}, false, SEEDS);
    assert_float_equal(outcome.worst_error, 0, 0.01);
}

/* Each window sees little of these patterns, so one run is rough. Many must not lean one way. */
TEST(a_fixed_budget_is_kept_and_is_fair_to_coarse_patterns) {
    struct launch (*const patterns[])(int) = {slow_in_bursts, slow_in_brief_bursts, rarely_slow};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++) {
        struct outcome outcome =
            run_seeds((struct program){patterns[i], LAUNCHES, 4000}, true, MANY_SEEDS);
        double bound = patterns[i] == slow_in_brief_bursts ? 0.4 : 0.3;
        assert_float_equal(outcome.worst_error, 0, bound);
        assert_float_equal(outcome.mean_error, 0, 0.08);
        assert_true(outcome.traced_share < 0.1);
    }
}

TEST(even_launches_are_traced_little_also_after_a_slow_start) {
    assert_true(run_seeds((struct program){steady, 5 * LAUNCHES, 4000}, false, 1).traced_share <
                0.03);
    assert_true(run_seeds((struct program){slow_early, 5 * LAUNCHES, 4000}, false, 1).traced_share <
                0.06);
}

TEST(keeps_every_launch_when_records_are_late) {
    struct estimate estimate = {0};
    for (uint32_t gap = 1; gap <= 3 * ESTIMATE_WAITING_GAPS; gap++)
        estimate_note_gap(&estimate, (struct gap){100 * gap, 10});
    assert_true(estimate_gaps(&estimate, 5).launches == 0);
    int launches = 3 * ESTIMATE_WAITING_GAPS * 10 + 5;
    estimate_note_time(&estimate, NULL, 150, 1, 700);
    assert_true(estimate_gaps(&estimate, 5).launches == launches);
    assert_true(estimate_gaps(&estimate, 5).ns == launches * 700);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fine_patterns_are_within_three_percent_on_any_budget),
        cmocka_unit_test(coarse_patterns_need_the_automatic_budget),
        cmocka_unit_test(any_regular_pattern_is_within_three_percent),
        cmocka_unit_test(windows_open_at_any_place_in_a_pattern_of_seven),
        cmocka_unit_test(a_fixed_budget_is_kept_and_is_fair_to_coarse_patterns),
        cmocka_unit_test(even_launches_are_traced_little_also_after_a_slow_start),
        cmocka_unit_test(keeps_every_launch_when_records_are_late)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
