#include "tests/unit/unit.h"

#include <stdlib.h>

#include "base/clock.h"
#include "inject/policy/turns.h"

enum { TRIES = 2000 };

/* Times about `mean_ns`, each off by up to `spread` of it. */
static struct turns noisy(unsigned short seed[3], int count, double mean_ns, double spread) {
    struct turns turns = {.count = count};
    for (int i = 0; i < count; i++)
        turns.ns[i] = mean_ns * (1 + spread * (2 * erand48(seed) - 1));
    return turns;
}

/* The rule of schema/sweep_views.sql, for one rival. */
static bool beats(const struct turns *variant, const struct turns *shipped) {
    double gain_ns = turns_median_ns(shipped) - turns_median_ns(variant);
    return gain_ns > 0.02 * turns_median_ns(shipped) && gain_ns > turns_noise_ns(shipped, variant);
}

static int wins_of(int count, double variant_ns, double spread) {
    unsigned short seed[3] = {1, 2, 3};
    int wins = 0;
    for (int i = 0; i < TRIES; i++) {
        struct turns shipped = noisy(seed, count, 100, spread);
        struct turns variant = noisy(seed, count, variant_ns, spread);
        wins += beats(&variant, &shipped);
    }
    return wins;
}

TEST(a_small_gain_that_repeats_wins) {
    assert_int_equal(wins_of(FEWEST_TURNS, 97.5, 0.002), TRIES);
    assert_int_equal(wins_of(MOST_TURNS, 97.5, 0.002), TRIES);
}

/* By chance one is faster in all of 5 turns once in 32 times, and in 14 of 15 once in 2,048. */
TEST(equal_builds_rarely_win_however_noisy) {
    assert_in_range(wins_of(FEWEST_TURNS, 100, 0.2), 1, TRIES / 20);
    assert_in_range(wins_of(MOST_TURNS, 100, 0.2), 0, TRIES / 400);
    assert_int_equal(wins_of(FEWEST_TURNS, 100, 0.009), 0);
}

TEST(one_bad_turn_is_forgiven_only_among_many) {
    unsigned short seed[3] = {0};
    struct turns shipped = noisy(seed, MOST_TURNS, 100, 0);
    struct turns variant = noisy(seed, MOST_TURNS, 90, 0);
    variant.ns[0] = 200;
    assert_true(beats(&variant, &shipped) && !turns_is_hopeless(&shipped, &variant));
    variant.count = FEWEST_TURNS;
    assert_false(beats(&variant, &shipped));
}

TEST(a_slow_variant_leaves_after_two_turns) {
    struct turns shipped = {2, {100, 102}};
    assert_true(turns_median_ns(&shipped) == 101);
    assert_false(turns_is_hopeless(&shipped, &(struct turns){1, {500}}));
    assert_false(turns_is_hopeless(&shipped, &(struct turns){2, {500, 105}}));
    assert_true(turns_is_hopeless(&shipped, &(struct turns){2, {500, 120}}));
}

TEST(long_kernels_get_fewer_turns) {
    assert_false(turns_are_enough(FEWEST_TURNS - 1, 100 * SECOND));
    assert_true(turns_are_enough(FEWEST_TURNS, SECOND));
    assert_false(turns_are_enough(MOST_TURNS - 1, MILLISECOND));
    assert_true(turns_are_enough(MOST_TURNS, MILLISECOND));
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_small_gain_that_repeats_wins),
                                       cmocka_unit_test(equal_builds_rarely_win_however_noisy),
                                       cmocka_unit_test(one_bad_turn_is_forgiven_only_among_many),
                                       cmocka_unit_test(a_slow_variant_leaves_after_two_turns),
                                       cmocka_unit_test(long_kernels_get_fewer_turns)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
