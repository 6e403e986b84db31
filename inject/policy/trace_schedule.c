#include "inject/policy/trace_schedule.h"

#include <math.h>

#include "base/clock.h"
#include "base/hot_path.h"
#include "base/names.h"

/* What tracing adds to a launch: more where the program does much between them, as PyTorch does. */
enum { QUICK_LAUNCH_NS = 2400, SLOW_LAUNCH_NS = 7000 };

/* In launches. A shorter gap would not pay for turning the trace off and on. */
enum { USUAL_WINDOW = 128, SHORTEST_GAP = 128 };

/* Reading the clock and a shared count would be a good part of a launch's overhead. */
enum { CLOCK_EVERY_LAUNCHES = 7 };

struct moment {
    int64_t ns, launches;
};

/* No more is ever saved up, or a slow start would be paid for in the first steps. */
static double most_saved_ns(const struct trace_schedule *schedule) {
    return 2 * SECOND * schedule->share;
}

static double spent_ns(const struct trace_schedule *schedule) {
    return schedule->planned_ns - (double)schedule->left_ns;
}

static bool is_in_gap(const struct trace_schedule *schedule) {
    return schedule->due_ns != 0;
}

static bool has_gap_paid(const struct trace_schedule *schedule, struct moment now) {
    return now.launches >= schedule->due_launches || now.ns >= schedule->due_ns;
}

/* True also while a window is open. */
static bool is_window_due(const struct trace_schedule *schedule, struct moment now) {
    return has_gap_paid(schedule, now) || now.launches - schedule->closed_launches >=
                                              schedule->controls->longest_gap(now.launches);
}

static void open_window(struct trace_schedule *schedule, struct moment now, uint64_t random) {
    double earned_ns = (double)(now.ns - schedule->opened_ns) * schedule->share;
    schedule->saved_ns =
        fmin(schedule->saved_ns + earned_ns - spent_ns(schedule), most_saved_ns(schedule));
    /* A window that cuts a gap short is beyond the budget, and leaves no debt. */
    if (!has_gap_paid(schedule, now))
        schedule->saved_ns = fmax(schedule->saved_ns, 0);
    double stretch = 0.5 + (double)(random % 1024) / 1024;
    schedule->planned_ns =
        stretch * (USUAL_WINDOW * QUICK_LAUNCH_NS + 4.0 * (double)schedule->switching_ns);
    schedule->left_ns = (int64_t)schedule->planned_ns;
    schedule->opened_ns = now.ns;
    schedule->due_ns = schedule->due_launches = 0;
}

static void open_random_window(struct trace_schedule *schedule, struct moment now) {
    open_window(schedule, now, names_checksum(&now, sizeof now, 0));
}

/* After a window that has nothing left. False if the next should open at once. */
static bool plan_gap(struct trace_schedule *schedule, struct moment now) {
    if (schedule->saved_ns >= fmin(spent_ns(schedule), most_saved_ns(schedule)))
        return false;
    schedule->recent_ns = schedule->recent_ns / 2 + (double)(now.ns - schedule->closed_ns);
    schedule->recent_launches =
        schedule->recent_launches / 2 + (double)(now.launches - schedule->closed_launches);
    schedule->closed_ns = now.ns;
    schedule->closed_launches = now.launches;
    double pace_ns = fmax(schedule->recent_ns, 1) / fmax(schedule->recent_launches, 1);
    double gap_ns = (spent_ns(schedule) - schedule->saved_ns) / schedule->share;
    schedule->pace_ns = (int64_t)pace_ns;
    if (gap_ns / pace_ns < SHORTEST_GAP)
        return false; /* The debt grows until a gap is worth it. */
    schedule->due_launches = now.launches + (int64_t)(gap_ns / pace_ns);
    schedule->due_ns = now.ns + (int64_t)(2 * gap_ns);
    return schedule->controls->longest_gap(now.launches) >= SHORTEST_GAP;
}

static void switch_trace(struct trace_schedule *schedule, bool on, bool is_charged) {
    const struct trace_controls *controls = schedule->controls;
    if (on != schedule->is_off || !controls->may_switch(on))
        return;
    int64_t started_ns = controls->now_ns();
    schedule->is_off = controls->switch_trace(on) && !on;
    schedule->is_suspended = false;
    if (is_charged) {
        int64_t ns = controls->now_ns() - started_ns;
        schedule->switching_ns = (3 * schedule->switching_ns + ns) / 4;
        schedule->left_ns -= ns;
    }
}

/* Ends a window or a gap if it is over, and sets the trace for one launch. */
RARELY_CALLED static void advance(struct trace_schedule *schedule, bool is_required) {
    pthread_mutex_lock(&schedule->lock);
    struct moment now = {schedule->controls->now_ns(), schedule->launches};
    if (is_in_gap(schedule)) {
        bool is_due = is_window_due(schedule, now);
        switch_trace(schedule, is_required || is_due, is_due && !is_required);
        if (is_due)
            open_random_window(schedule, now);
    } else if (is_required) {
        switch_trace(schedule, true, false);
    } else if (schedule->left_ns < 0 && plan_gap(schedule, now)) {
        switch_trace(schedule, false, true);
        schedule->is_suspended = false;
    } else {
        if (schedule->left_ns < 0)
            open_random_window(schedule, now);
        switch_trace(schedule, true, true);
    }
    pthread_mutex_unlock(&schedule->lock);
}

void trace_schedule_start(struct trace_schedule *schedule, const struct trace_controls *controls,
                          double share, int64_t started_ns) {
    *schedule = (struct trace_schedule){.controls = controls,
                                        .share = share,
                                        .lock = PTHREAD_MUTEX_INITIALIZER,
                                        .opened_ns = started_ns,
                                        .closed_ns = started_ns};
    schedule->saved_ns = most_saved_ns(schedule);
    open_window(schedule, (struct moment){started_ns, 0}, 0);
}

/* Counts single launches a few at a time. Says whether this one should look at the clock. */
static bool count_launch(struct trace_schedule *schedule, struct launch_pace *pace,
                         int64_t kernels) {
    if (kernels > 1) {
        schedule->launches += kernels;
        return true;
    }
    if (pace->launches_until_clock) {
        pace->launches_until_clock--;
        return false;
    }
    /* With one stride throughout, every window would open at the same place in a pattern of that
     * period. So inside a window the stride goes by what is left of it, which is random. */
    unsigned stride = schedule->is_off ? CLOCK_EVERY_LAUNCHES
                                       : 1 + (unsigned)schedule->left_ns % CLOCK_EVERY_LAUNCHES;
    pace->launches_until_clock = stride - 1;
    schedule->launches += stride;
    return true;
}

/* Until the first window has given the program's pace, the thread's own stands in for it. */
static void charge_launch(struct trace_schedule *schedule, struct launch_pace *pace,
                          int64_t kernels) {
    int64_t pace_ns = schedule->pace_ns;
    if (!pace_ns) {
        int64_t now_ns = schedule->controls->now_ns();
        pace_ns = now_ns - pace->last_launch_ns;
        pace->last_launch_ns = now_ns;
    }
    double slow_ns = fmin((double)pace_ns / 8, SLOW_LAUNCH_NS);
    schedule->left_ns -= (int64_t)fmax(slow_ns, (double)kernels * QUICK_LAUNCH_NS);
}

static bool may_need_switch(const struct trace_schedule *schedule, bool reads_clock,
                            bool is_required) {
    if (!schedule->is_off)
        return !is_required && (schedule->left_ns < 0 || is_in_gap(schedule));
    if (is_required || schedule->is_suspended)
        return true;
    return reads_clock &&
           is_window_due(schedule,
                         (struct moment){schedule->controls->rough_now_ns(), schedule->launches});
}

bool trace_schedule_launch(struct trace_schedule *schedule, struct launch_pace *pace,
                           int64_t kernels, bool is_required) {
    if (may_need_switch(schedule, count_launch(schedule, pace, kernels), is_required))
        advance(schedule, is_required);
    if (schedule->is_off)
        return false;
    if (!is_required)
        charge_launch(schedule, pace, kernels);
    return true;
}

void trace_schedule_require(struct trace_schedule *schedule) {
    advance(schedule, true);
}

RARELY_CALLED void trace_schedule_suspend(struct trace_schedule *schedule) {
    if (schedule->is_off)
        return;
    pthread_mutex_lock(&schedule->lock);
    switch_trace(schedule, false, false);
    schedule->is_suspended = schedule->is_off && !is_in_gap(schedule);
    pthread_mutex_unlock(&schedule->lock);
}
