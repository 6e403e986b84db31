#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inject/policy.h"

static const struct conditions usual = {.counters_usable = true,
                                        .sass_usable = true,
                                        .has_sites = true,
                                        .can_patch_eagerly = true,
                                        .uses_one_stream = true,
                                        .deadline_ns = 500 * MILLISECOND};

/* A letter for each of nine launches that take `ns`; the first `lost` attempts are discarded. */
static const char *schedule(struct conditions conditions, int64_t ns, int lost) {
    static char letters[10];
    struct progress progress = {.alone_ns = -1};
    for (int i = 0; i < 9; i++) {
        enum action action = policy_next(&progress, &conditions);
        letters[i] = ".CAS"[action];
        policy_count(&progress, action);
        if (action == ACTION_PLAIN || lost-- > 0)
            continue;
        progress.alone_ns = action == ACTION_SASS ? progress.alone_ns : ns;
        progress.has_counters |= action == ACTION_COUNTERS;
        progress.has_sass |= action == ACTION_SASS;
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
    assert_string_equal(schedule(WITH(counters_usable, false), 1000, 0), "A.S......");
    assert_string_equal(schedule(WITH(counters_usable, false), 26 * MILLISECOND, 0), "A........");
    assert_string_equal(schedule(WITH(is_rerun, true), 1000, 0), "CS.......");
    assert_string_equal(schedule(usual, 300 * MILLISECOND, 0), "C........");
}

TEST(retries_a_few_times) {
    assert_string_equal(schedule(usual, 1000, 1), "C.C..S...");
    assert_string_equal(schedule(usual, 1000, 99), "C.C..C...");
}

TEST(reads_the_counters_before_a_patch_that_could_crawl) {
    struct progress progress = {.has_counters = true, .alone_ns = 900 * MICROSECOND};
    assert_false(policy_needs_instructions(&progress, &usual));
    progress.alone_ns = 2 * MILLISECOND;
    assert_true(policy_needs_instructions(&progress, &usual));
    progress.instructions = 900000000;
    assert_null(policy_sass_refusal(&progress, &usual));
    progress.instructions = 1100000000;
    assert_non_null(policy_sass_refusal(&progress, &usual));
}

TEST(never_patches_what_could_hang) {
    uint64_t seed = 1;
    int patched = 0;
    for (int i = 0; i < 100000; i++) {
        uint32_t bits = unit_random(&seed);
        struct conditions conditions = {.counters_usable = bits & 1,
                                        .sass_usable = bits & 2,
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
                                    .has_counters = bits >> 12 & 1,
                                    .outlived = bits >> 13 & 1};
        if (policy_next(&progress, &conditions) != ACTION_SASS)
            continue;
        patched++;
        assert_int_equal(conditions.waits, WAITS_NEVER);
        assert_true(progress.alone_ns >= 0 && progress.alone_ns < conditions.deadline_ns);
        assert_true(conditions.can_patch_eagerly || conditions.uses_one_stream);
        assert_false(conditions.communicates || progress.outlived ||
                     policy_settled(&progress, &conditions));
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
