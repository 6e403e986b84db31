#include "inject/policy/turns.h"

#include <math.h>
#include <stdlib.h>

#include "base/clock.h"

enum { TURNS_FOR_AN_OUTLIER = 8 };

bool turns_are_enough(int count, int64_t elapsed_ns) {
    return count == MOST_TURNS || (count >= FEWEST_TURNS && elapsed_ns >= SECOND / 4);
}

static int compare_times(const void *left, const void *right) {
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static struct turns sorted(struct turns turns) {
    qsort(turns.ns, (size_t)turns.count, sizeof *turns.ns, compare_times);
    return turns;
}

double turns_median_ns(const struct turns *turns) {
    struct turns ordered = sorted(*turns);
    return (ordered.ns[(turns->count - 1) / 2] + ordered.ns[turns->count / 2]) / 2;
}

/* By its best turn, since one alone can be slow by chance. */
bool turns_is_hopeless(const struct turns *shipped, const struct turns *variant) {
    return variant->count >= 2 && sorted(*variant).ns[0] > 1.1 * turns_median_ns(shipped);
}

double turns_noise_ns(const struct turns *shipped, const struct turns *variant) {
    struct turns gains = {.count = variant->count};
    for (int i = 0; i < gains.count; i++)
        gains.ns[i] = shipped->ns[i] - variant->ns[i];
    double bad_gain_ns = sorted(gains).ns[gains.count / TURNS_FOR_AN_OUTLIER];
    return fmax(0, turns_median_ns(shipped) - turns_median_ns(variant) - bad_gain_ns);
}
