#include "inject/policy/slowdown.h"

#include "base/clock.h"

enum { LEAST_FACTOR = 4, ENOUGH_LAUNCHES = 16, ENOUGH_AT_THE_END = 2 };

#define NOISE_NS (10 * MICROSECOND)

void slowdown_note_patch(struct slowdown *slowdown, uint32_t correlation) {
    if (!slowdown->was_patched)
        slowdown->patched_correlation = correlation;
    slowdown->was_patched = true;
}

void slowdown_note_time(struct slowdown *slowdown, uint32_t correlation, int64_t duration_ns) {
    if (!slowdown->was_patched || (int32_t)(correlation - slowdown->patched_correlation) < 0) {
        if (duration_ns > slowdown->longest_before_ns)
            slowdown->longest_before_ns = duration_ns;
    } else if (!slowdown->launches_after++ || duration_ns < slowdown->shortest_after_ns) {
        slowdown->shortest_after_ns = duration_ns;
    }
}

double slowdown_factor(const struct slowdown *slowdown, bool has_ended) {
    int64_t before_ns = slowdown->longest_before_ns;
    bool is_slow = before_ns > 0 &&
                   slowdown->launches_after >= (has_ended ? ENOUGH_AT_THE_END : ENOUGH_LAUNCHES) &&
                   slowdown->shortest_after_ns > LEAST_FACTOR * before_ns + NOISE_NS &&
                   slowdown->shortest_after_ns > slowdown->patched_ns / LEAST_FACTOR;
    return is_slow ? (double)slowdown->shortest_after_ns / (double)before_ns : 0;
}
