#include "inject/sampler.h"

#include "base/clock.h"
#include "base/names.h"
#include "collectors/trace.h"
#include "inject/captures.h"
#include "inject/notes.h"
#include "inject/root.h"
#include "inject/timing.h"
#include "inject/window.h"

enum { CLOCK_EVERY_LAUNCHES = 7 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_off;
static atomic_bool is_suspended; /* Off for launches that are not recorded, and not for a gap. */
static _Atomic int64_t launches;
static struct windows windows;

void sampler_start(void) {
    windows_start(&windows, root.overhead_share, root.started_ns);
}

static int64_t longest_gap(void) {
    return root.settings.number[SETTING_OVERHEAD] == OVERHEAD_AUTO ? timing_longest_gap(launches)
                                                                   : INT64_MAX;
}

static struct moment this_moment(void) {
    return (struct moment){clock_now_ns(), launches};
}

static void turn(bool on, bool is_charged) {
    struct reason why;
    int64_t started_ns = clock_now_ns();
    if (on != is_off || captures_any_open())
        return;
    if (on)
        timing_end_gaps();
    bool turned = on ? trace_resume(&why) : trace_pause(&why);
    if (!turned && on)
        notes_warn("some kernels are not timed: %s", why.text);
    is_off = !on && turned;
    is_suspended = false;
    if (is_charged)
        windows_charge_switch(&windows, clock_now_ns() - started_ns);
}

static void open_window(struct moment now) {
    windows_open(&windows, now, names_checksum(&now, sizeof now, 0));
}

OFF_USUAL_PATH static void reconsider(bool insist) {
    pthread_mutex_lock(&lock);
    struct moment now = this_moment();
    if (windows.due_ns) {
        /* In a gap, it is on for no more than a launch that insists. */
        bool is_due = windows_is_due(&windows, now, longest_gap());
        turn(insist || is_due, is_due && !insist);
        if (is_due)
            open_window(now);
    } else if (insist) {
        turn(true, false);
    } else if (windows.left_ns < 0 && windows_close(&windows, now, longest_gap())) {
        turn(false, true);
        is_suspended = false;
    } else {
        if (windows.left_ns < 0)
            open_window(now);
        turn(true, true);
    }
    pthread_mutex_unlock(&lock);
}

/* The clock and a shared count would be a good part of a launch's overhead. Says whether this
 * launch is one that looks at them. */
static bool count_launches(struct caller *caller, int64_t kernels) {
    if (USUALLY(kernels <= 1 && caller->launches_until_look)) {
        caller->launches_until_look--;
        return false;
    }
    if (kernels <= 1)
        caller->launches_until_look = CLOCK_EVERY_LAUNCHES - 1;
    launches += kernels > 1 ? kernels : CLOCK_EVERY_LAUNCHES;
    return true;
}

/* A gap ends by the clock only if launches have slowed down, so a rough one will do. */
__attribute__((noinline)) static bool is_window_due(int64_t at_launches) {
    return windows_is_due(&windows, (struct moment){clock_rough_ns(), at_launches}, longest_gap());
}

static bool traces_all(void) {
    return root.settings.number[SETTING_TRACE] == TRACE_ALL;
}

static int64_t time_since_own_launch_ns(void) {
    static _Thread_local int64_t last_ns;
    int64_t before_ns = last_ns;
    last_ns = clock_now_ns();
    return last_ns - before_ns;
}

bool sampler_admit(struct caller *caller, int64_t kernels, bool insist) {
    insist |= traces_all();
    bool looks = count_launches(caller, kernels);
    if (is_off ? insist || is_suspended || (looks && is_window_due(launches))
               : !insist && (windows.left_ns < 0 || windows.due_ns))
        reconsider(insist);
    if (is_off)
        return false;
    if (!insist)
        windows_charge(&windows, kernels, windows.pace_ns ? 0 : time_since_own_launch_ns());
    return true;
}

bool sampler_pass_untraced(struct caller *caller) {
    if (RARELY(!is_off || is_suspended || traces_all()))
        return false;
    if (RARELY(!caller->launches_until_look) && is_window_due(launches + CLOCK_EVERY_LAUNCHES))
        return false;
    count_launches(caller, 1);
    return true;
}

void sampler_insist(void) {
    if (is_off)
        reconsider(true);
}

OFF_USUAL_PATH void sampler_suspend(void) {
    if (is_off)
        return;
    pthread_mutex_lock(&lock);
    turn(false, false);
    is_suspended = is_off && !windows.due_ns;
    pthread_mutex_unlock(&lock);
}
