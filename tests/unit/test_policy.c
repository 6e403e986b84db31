#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inject/measure/collectors.h"
#include "inject/policy/policy.h"
#include "inject/policy/rules.h"

static const struct conditions usual = {.collectors = collector_table,
                                        .has_sites = true,
                                        .can_patch_eagerly = true,
                                        .uses_one_stream = true,
                                        .deadline_ns = 500 * MILLISECOND};

/* A letter for each of nine launches that take `ns`; the first `lost` attempts are discarded. */
static const char *schedule(struct conditions conditions, int64_t ns, int lost) {
    static char letters[10];
    struct progress progress = {.alone_ns = -1};
    for (int i = 0; i < 9; i++) {
        enum collector_id id = policy_next(&progress, &conditions);
        letters[i] = ".CAS"[id];
        policy_count_launch(&progress, id);
        if (id == COLLECTOR_NONE || lost-- > 0)
            continue;
        progress.alone_ns = id == COLLECTOR_SASS ? progress.alone_ns : ns;
        progress.has_result[id] = true;
    }
    return letters;
}

#define WITH(field, value)                 \
    ({                                     \
        struct conditions changed = usual; \
        changed.field = (value);           \
        changed;                           \
    })

TEST(follows_the_schedule) {
    assert_string_equal(schedule(usual, 1000, 0), "C.S......");
    assert_string_equal(schedule(WITH(has_sites, false), 1000, 0), "C........");
    assert_string_equal(schedule(WITH(communicates, true), 1000, 0), "C........");
    assert_string_equal(schedule(WITH(waits, WAITS_MAYBE), 1000, 0), "C........");
    assert_string_equal(schedule(WITH(sass_mode, SASS_NEVER), 1000, 0), "C........");
    assert_string_equal(schedule(WITH(has_failed[COLLECTOR_COUNTERS], true), 1000, 0), "A.S......");
    assert_string_equal(schedule(WITH(has_failed[COLLECTOR_COUNTERS], true), 26 * MILLISECOND, 0),
                        "A........");
    assert_string_equal(schedule(WITH(is_rerun, true), 1000, 0), "CS.......");
    assert_string_equal(schedule(usual, 300 * MILLISECOND, 0), "C........");
}

TEST(retries_a_few_times) {
    assert_string_equal(schedule(usual, 1000, 1), "C.C..S...");
    assert_string_equal(schedule(usual, 1000, 99), "C.C..C...");
}

TEST(reads_the_counters_before_a_patch_that_could_crawl) {
    struct progress progress = {.has_result[COLLECTOR_COUNTERS] = true,
                                .alone_ns = 900 * MICROSECOND};
    assert_false(rules_sass_needs_results_read(&progress, &usual));
    progress.alone_ns = 2 * MILLISECOND;
    assert_true(rules_sass_needs_results_read(&progress, &usual));
    progress.instructions = 900000000;
    assert_null(rules_sass_refusal(&progress, &usual));
    progress.instructions = 1100000000;
    assert_int_equal(rules_sass_refusal(&progress, &usual)->code, REASON_TOO_SLOW_TO_PATCH);
}

TEST(never_patches_what_could_hang) {
    uint64_t seed = 1;
    int patched = 0;
    for (int i = 0; i < 100000; i++) {
        uint32_t bits = unit_random(&seed);
        struct conditions conditions = {.collectors = collector_table,
                                        .has_failed[COLLECTOR_COUNTERS] = !(bits & 1),
                                        .has_failed[COLLECTOR_SASS] = !(bits & 2),
                                        .has_sites = bits & 4,
                                        .communicates = bits & 8,
                                        .waits = (bits >> 20) % 3,
                                        .can_patch_eagerly = bits & 16,
                                        .uses_one_stream = bits & 32,
                                        .is_rerun = bits & 64,
                                        .deadline_ns = usual.deadline_ns};
        struct progress progress = {.attempts = (int)(bits >> 8 & 3),
                                    .plain_launches = bits >> 10 & 3,
                                    .alone_ns =
                                        bits & 128 ? -1 : 30 * MILLISECOND * (bits >> 16 & 15),
                                    .has_result[COLLECTOR_COUNTERS] = bits >> 12 & 1,
                                    .outlasted_deadline = bits >> 13 & 1};
        if (policy_next(&progress, &conditions) != COLLECTOR_SASS)
            continue;
        patched++;
        assert_int_equal(conditions.waits, WAITS_NEVER);
        assert_true(progress.alone_ns >= 0 && progress.alone_ns < conditions.deadline_ns);
        assert_true(conditions.can_patch_eagerly || conditions.uses_one_stream);
        assert_false(conditions.communicates || progress.outlasted_deadline ||
                     policy_is_done(&progress, &conditions));
    }
    assert_true(patched > 100);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(follows_the_schedule), cmocka_unit_test(retries_a_few_times),
        cmocka_unit_test(reads_the_counters_before_a_patch_that_could_crawl),
        cmocka_unit_test(never_patches_what_could_hang)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
