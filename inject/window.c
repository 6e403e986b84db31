#include "inject/window.h"

#include <math.h>

/* Tracing costs more where the program does much between launches, as PyTorch does. */
enum { QUICK_LAUNCH_NS = 2400, SLOW_LAUNCH_NS = 7000, WINDOW_LAUNCHES = 128 };

struct moment window_plan(struct window_planner *planner, struct moment now, double gap_ns) {
    planner->recent_ns = planner->recent_ns / 2 + (double)(now.ns - planner->last.ns);
    planner->recent_launches =
        planner->recent_launches / 2 + (double)(now.launches - planner->last.launches);
    planner->last = now;
    double launches = gap_ns * planner->recent_launches / fmax(planner->recent_ns, 1);
    return (struct moment){now.ns + (int64_t)(2 * gap_ns), now.launches + (int64_t)launches};
}

int64_t window_pace_ns(const struct window_planner *planner) {
    return (int64_t)(planner->recent_ns / fmax(planner->recent_launches, 1));
}

int64_t window_launch_cost_ns(int64_t kernels, int64_t pace_ns) {
    double slow_ns = fmin((double)pace_ns / 8, SLOW_LAUNCH_NS);
    return (int64_t)fmax(slow_ns, (double)kernels * QUICK_LAUNCH_NS);
}

double window_cost_ns(uint64_t random, int64_t switching_ns) {
    double luck = (double)(random % 1024) / 1024;
    return (0.5 + luck) * (WINDOW_LAUNCHES * QUICK_LAUNCH_NS + 4.0 * (double)switching_ns);
}
