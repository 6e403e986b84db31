#include "inject/sampler.h"

#include "base/clock.h"
#include "base/names.h"
#include "collectors/trace.h"
#include "inject/captures.h"
#include "inject/notes.h"
#include "inject/root.h"
#include "inject/timing.h"

enum { TRACED_LAUNCH_NS = 1200, WINDOW_LAUNCHES = 512, CLOCK_EVERY_LAUNCHES = 7 };

/* Each budget starts with what a run of this length would earn, so a short run is not starved. */
#define TRACE_HEAD_START_NS (2 * SECOND)
#define MEASUREMENT_HEAD_START_NS (1000 * SECOND)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_bool is_off;
static _Atomic int64_t credit_ns, next_window_ns, measurement_ns;
static int64_t earned_until_ns, switching_ns;

static double share(void) {
    return (double)root.settings.number[SETTING_OVERHEAD] / SETTING_WHOLE;
}

static void earn(int64_t now_ns) {
    int64_t elapsed_ns = now_ns - earned_until_ns;
    if (!earned_until_ns || elapsed_ns > TRACE_HEAD_START_NS)
        elapsed_ns = TRACE_HEAD_START_NS;
    credit_ns += (int64_t)((double)elapsed_ns * share());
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
    double luck = (double)(names_checksum(&now_ns, sizeof now_ns, 0) % 1024) / 1024;
    double cost_ns =
        (0.5 + luck) * (WINDOW_LAUNCHES * TRACED_LAUNCH_NS + 4.0 * (double)switching_ns);
    next_window_ns = now_ns + (int64_t)((cost_ns - (double)credit_ns) / share());
}

static void reconsider(bool insist) {
    pthread_mutex_lock(&lock);
    int64_t now_ns = clock_now_ns();
    earn(now_ns);
    bool is_due = now_ns >= next_window_ns;
    if (is_off || insist) {
        if (insist || is_due)
            turn(true, !insist);
        if (is_due)
            next_window_ns = 0;
    } else if (!is_due) {
        turn(false, false); /* It was on for one launch that insisted. */
    } else if (credit_ns < 0) {
        turn(false, true);
        plan_window(now_ns);
    }
    pthread_mutex_unlock(&lock);
}

/* Reading the clock would be a good part of a launch's overhead. */
static bool is_window_due(int64_t kernels) {
    static _Thread_local unsigned launches;
    return (kernels > 1 || launches++ % CLOCK_EVERY_LAUNCHES == 0) &&
           clock_now_ns() >= next_window_ns;
}

bool sampler_admit(int64_t kernels, bool insist) {
    insist |= root.settings.number[SETTING_TRACE] == TRACE_ALL;
    if (is_off ? insist || is_window_due(kernels) : !insist && (credit_ns < 0 || next_window_ns))
        reconsider(insist);
    if (is_off)
        return false;
    if (!insist)
        credit_ns -= kernels * TRACED_LAUNCH_NS;
    return true;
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
