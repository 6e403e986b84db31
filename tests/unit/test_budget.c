#include "tests/unit/unit.h"

#include "base/clock.h"
#include "inject/policy/budget.h"
#include "inject/policy/slowdown.h"

#define COST_NS (12 * MILLISECOND)

/* Offers the shapes in turn, each with `shape_ns`, and returns how many were measured. */
static int measure(struct budget *budget, int shapes, double shape_ns, double *gpu_ns) {
    int measured = 0;
    for (int i = 0; i < shapes; i++) {
        *gpu_ns += shape_ns;
        enum grant grant = budget_ask(budget, budget->spent_ns, shape_ns, *gpu_ns);
        if (grant == GRANT_REFUSED)
            continue;
        budget_charge(budget, grant, COST_NS);
        measured++;
    }
    return measured;
}

TEST(short_kernels_get_a_small_part) {
    struct budget budget = {.share = 0.01};
    double gpu_ns = 0;
    assert_in_range(measure(&budget, 2000, 4 * MICROSECOND, &gpu_ns), 125, 127);
    assert_int_equal(budget_ask(&budget, 0, -1, gpu_ns), GRANT_TIME_FIRST);
    assert_int_equal(measure(&budget, 10, 20 * MILLISECOND, &gpu_ns), 10);
}

TEST(many_equal_kernels_leave_enough_for_a_later_one_with_more_time) {
    struct budget budget = {.share = 0.01};
    double gpu_ns = 0;
    assert_in_range(measure(&budget, 5000, 10 * MILLISECOND, &gpu_ns), 200, 400);
    assert_int_equal(measure(&budget, 1, gpu_ns / 20, &gpu_ns), 1);
}

TEST(nothing_is_granted_past_the_whole_until_the_run_has_earned_more) {
    struct budget budget = {.share = 0.01, .spent_ns = 11 * SECOND};
    assert_int_equal(budget_ask(&budget, 99 * SECOND, SECOND, SECOND), GRANT_REFUSED);
    assert_int_equal(budget_ask(&budget, 99 * SECOND, -1, SECOND), GRANT_REFUSED);
    assert_int_equal(budget_ask(&budget, 101 * SECOND, SECOND, SECOND), GRANT_MAJOR);
}

/* One launch of 40 us, a patched one of 2 ms, and then `launches` of `later_ns`. */
static double factor_after(int launches, int64_t later_ns, bool has_ended) {
    struct slowdown slowdown = {.patched_ns = 2 * MILLISECOND};
    slowdown_note_patch(&slowdown, 3);
    slowdown_note_time(&slowdown, 2, 40 * MICROSECOND);
    for (int i = 0; i < launches; i++)
        slowdown_note_time(&slowdown, 4 + (uint32_t)i, later_ns);
    return slowdown_factor(&slowdown, has_ended);
}

TEST(a_slowdown_is_one_only_if_it_lasts_and_is_like_the_patched_launch) {
    assert_int_equal(factor_after(16, 2 * MILLISECOND, false), 50);
    assert_int_equal(factor_after(2, 2 * MILLISECOND, true), 50);
    assert_int_equal(factor_after(15, 2 * MILLISECOND, false), 0);
    assert_int_equal(factor_after(99, 400 * MICROSECOND, true), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(short_kernels_get_a_small_part),
        cmocka_unit_test(many_equal_kernels_leave_enough_for_a_later_one_with_more_time),
        cmocka_unit_test(nothing_is_granted_past_the_whole_until_the_run_has_earned_more),
        cmocka_unit_test(a_slowdown_is_one_only_if_it_lasts_and_is_like_the_patched_launch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
