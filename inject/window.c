#include "inject/window.h"

#include <math.h>

#include "base/clock.h"

/* Tracing costs more where the program does much between launches, as PyTorch does. */
enum { QUICK_LAUNCH_NS = 2400, SLOW_LAUNCH_NS = 7000, WINDOW_LAUNCHES = 128 };

/* A shorter one would not pay for turning the trace. */
enum { SHORTEST_GAP = 128 };

/* No more than the head start is saved up, or a slow start would be paid for in the first steps. */
static double most_saved_ns(const struct windows *windows) {
    return 2 * SECOND * windows->share;
}

void windows_start(struct windows *windows, double share, int64_t now_ns) {
    *windows = (struct windows){.share = share, .opened_ns = now_ns, .closed_ns = now_ns};
    windows->saved_ns = most_saved_ns(windows);
    windows_open(windows, (struct moment){now_ns, 0}, 0);
}

void windows_charge(struct windows *windows, int64_t kernels, int64_t own_pace_ns) {
    int64_t pace_ns = windows->pace_ns;
    double slow_ns = fmin((double)(pace_ns ? pace_ns : own_pace_ns) / 8, SLOW_LAUNCH_NS);
    windows->left_ns -= (int64_t)fmax(slow_ns, (double)kernels * QUICK_LAUNCH_NS);
}

void windows_charge_switch(struct windows *windows, int64_t ns) {
    windows->switching_ns = (3 * windows->switching_ns + ns) / 4;
    windows->left_ns -= ns;
}

static double spent_ns(const struct windows *windows) {
    return windows->planned_ns - (double)windows->left_ns;
}

static bool is_paid_for(const struct windows *windows, struct moment now) {
    return now.launches >= windows->due_launches || now.ns >= windows->due_ns;
}

bool windows_is_due(const struct windows *windows, struct moment now, int64_t longest_gap) {
    return is_paid_for(windows, now) || now.launches - windows->closed_launches >= longest_gap;
}

void windows_open(struct windows *windows, struct moment now, uint64_t random) {
    double earned_ns = (double)(now.ns - windows->opened_ns) * windows->share;
    windows->saved_ns =
        fmin(windows->saved_ns + earned_ns - spent_ns(windows), most_saved_ns(windows));
    /* A window that cuts a gap short is beyond the budget, and leaves no debt. */
    if (!is_paid_for(windows, now))
        windows->saved_ns = fmax(windows->saved_ns, 0);
    double luck = (double)(random % 1024) / 1024;
    windows->planned_ns =
        (0.5 + luck) * (WINDOW_LAUNCHES * QUICK_LAUNCH_NS + 4.0 * (double)windows->switching_ns);
    windows->left_ns = (int64_t)windows->planned_ns;
    windows->opened_ns = now.ns;
    windows->due_ns = windows->due_launches = 0;
}

bool windows_close(struct windows *windows, struct moment now, int64_t longest_gap) {
    if (windows->saved_ns >= fmin(spent_ns(windows), most_saved_ns(windows)))
        return false;
    windows->recent_ns = windows->recent_ns / 2 + (double)(now.ns - windows->closed_ns);
    windows->recent_launches =
        windows->recent_launches / 2 + (double)(now.launches - windows->closed_launches);
    windows->closed_ns = now.ns;
    windows->closed_launches = now.launches;
    double pace_ns = fmax(windows->recent_ns, 1) / fmax(windows->recent_launches, 1);
    double gap_ns = (spent_ns(windows) - windows->saved_ns) / windows->share;
    windows->pace_ns = (int64_t)pace_ns;
    if (gap_ns / pace_ns < SHORTEST_GAP)
        return false; /* The debt grows until a gap is worth it. */
    windows->due_launches = now.launches + (int64_t)(gap_ns / pace_ns);
    windows->due_ns = now.ns + (int64_t)(2 * gap_ns);
    return longest_gap >= SHORTEST_GAP;
}
