/* When the trace's next window opens. By the clock alone it would favour the slow part of a
 * pattern, where the host waits. So it opens after as many launches as should fill the gap, and by
 * the clock only if they have slowed down. Pure. */
#pragma once

#include <stdint.h>

struct moment {
    int64_t ns, launches;
};

/* Zeroed but for the time in `last`, it has seen nothing. */
struct window_planner {
    struct moment last;
    double recent_ns, recent_launches;
};

/* The window is due once either part of the result is reached. */
struct moment window_plan(struct window_planner *planner, struct moment now, double gap_ns);

/* The recent time from one launch to the next; 0 before the first plan. */
int64_t window_pace_ns(const struct window_planner *planner);

/* What a traced launch is taken to cost the host. Keep `pace_ns` the same throughout a window, or
 * its length would depend on what it sees. */
int64_t window_launch_cost_ns(int64_t kernels, int64_t pace_ns);

/* What the next window may cost: some 128 quick launches, by `random`, and turning the trace. */
double window_cost_ns(uint64_t random, int64_t switching_ns);
