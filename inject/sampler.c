#include "inject/sampler.h"

#include <math.h>

#include "base/clock.h"
#include "base/names.h"
#include "collectors/trace.h"
#include "inject/captures.h"
#include "inject/notes.h"
#include "inject/root.h"
#include "inject/timing.h"
#include "inject/window.h"

enum { CLOCK_EVERY_LAUNCHES = 7 };

/* Each budget starts with what a run of this length would earn, so a short run is not starved. */
#define TRACE_HEAD_START_NS (2 * SECOND)
#define MEASUREMENT_HEAD_START_NS (1000 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_off;
static _Atomic int64_t credit_ns, launches, pace_ns, measurement_ns;
static _Atomic int64_t next_window_ns, next_window_launch; /* 0 while a window is open. */
static struct window_planner planner;
static int64_t earned_until_ns, switching_ns;

static double share(void) {
    return (double)root.settings.number[SETTING_OVERHEAD] / SETTING_WHOLE;
}

/* No more than the head start is saved up, or a slow start would be paid for in the first steps. */
static void earn(int64_t now_ns) {
    double most_ns = (double)TRACE_HEAD_START_NS * share();
    double earned_ns = earned_until_ns ? (double)(now_ns - earned_until_ns) * share() : most_ns;
    credit_ns += (int64_t)fmin(earned_ns, most_ns - (double)credit_ns);
    earned_until_ns = now_ns;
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
    int64_t took_ns = clock_now_ns() - started_ns;
    switching_ns = (3 * switching_ns + took_ns) / 4;
    credit_ns -= is_charged ? took_ns : 0;
}

static void plan_window(int64_t now_ns) {
    double cost_ns = window_cost_ns(names_checksum(&now_ns, sizeof now_ns, 0), switching_ns);
    planner.last.ns = planner.last.ns ? planner.last.ns : root.started_ns;
    struct moment due = window_plan(&planner, (struct moment){now_ns, launches},
                                    (cost_ns - (double)credit_ns) / share());
    pace_ns = window_pace_ns(&planner);
    next_window_launch = due.launches;
    next_window_ns = due.ns;
}

static bool is_window_due(int64_t now_ns) {
    return launches >= next_window_launch || now_ns >= next_window_ns;
}

static void reconsider(bool insist) {
    pthread_mutex_lock(&lock);
    int64_t now_ns = clock_now_ns();
    earn(now_ns);
    bool is_due = is_window_due(now_ns);
    if (is_off || insist) {
        if (insist || is_due)
            turn(true, !insist);
        if (is_due)
            next_window_ns = next_window_launch = 0;
    } else if (!is_due) {
        turn(false, false); /* It was on for one launch that insisted. */
    } else if (credit_ns < 0) {
        turn(false, true);
        plan_window(now_ns);
    }
    pthread_mutex_unlock(&lock);
}

/* The clock and a shared count would be a good part of a launch's overhead. Says whether this
 * launch is one that looks at them. */
static bool count_launches(int64_t kernels) {
    static _Thread_local unsigned own_launches;
    if (kernels <= 1 && own_launches++ % CLOCK_EVERY_LAUNCHES)
        return false;
    launches += kernels > 1 ? kernels : CLOCK_EVERY_LAUNCHES;
    return true;
}

/* Until the first gap is planned, the pace is the time since this thread's last launch. */
static int64_t current_pace_ns(void) {
    static _Thread_local int64_t last_ns;
    if (pace_ns)
        return pace_ns;
    int64_t before_ns = last_ns;
    last_ns = clock_now_ns();
    return last_ns - before_ns;
}

bool sampler_admit(int64_t kernels, bool insist) {
    insist |= root.settings.number[SETTING_TRACE] == TRACE_ALL;
    bool looks = count_launches(kernels);
    if (is_off ? insist || (looks && is_window_due(clock_now_ns()))
               : !insist && (credit_ns < 0 || next_window_ns))
        reconsider(insist);
    if (is_off)
        return false;
    if (!insist)
        credit_ns -= window_launch_cost_ns(kernels, current_pace_ns());
    return true;
}

void sampler_tick(void) {
    if (pthread_mutex_trylock(&lock))
        return;
    earn(clock_now_ns());
    pthread_mutex_unlock(&lock);
}

void sampler_suspend(void) {
    if (is_off)
        return;
    pthread_mutex_lock(&lock);
    turn(false, false);
    pthread_mutex_unlock(&lock);
}

void sampler_charge_measurement(int64_t ns) {
    measurement_ns += ns;
}

bool sampler_can_afford_measurement(void) {
    return (double)measurement_ns <
           (double)(clock_now_ns() - root.started_ns + MEASUREMENT_HEAD_START_NS) * share();
}
