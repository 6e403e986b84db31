#include "inject/entry/leaving.h"

#include "base/clock.h"
#include "collectors/trace.h"
#include "inject/hooks/region.h"
#include "inject/measure/upkeep.h"
#include "inject/output/writer.h"
#include "inject/state/notes.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"
#include "inject/state/shapes.h"
#include "inject/timing/times.h"

static atomic_bool has_left;

static bool is_time_up(void) {
    root_lock();
    const struct shape *first = shapes_numbered(0);
    root_unlock();
    long seconds = root.settings.number[SETTING_STOP_AFTER];
    return seconds && first && clock_now_ns() - first->first_launch_ns >= seconds * SECOND;
}

/* With the profiler lock, since the trace must not be switched during a capture. */
static void end_trace(void) {
    static bool is_paused;
    times_finish();
    is_paused = is_paused || trace_pause(&(struct reason){0});
}

/* A launch that began before the region closed can still have started a collector. Once the
 * profiler lock is withheld for good, none can. */
static bool let_go(void) {
    bool is_clear = profiler_lock_withhold();
    for (const struct context *context = contexts_all(); is_clear && context;
         context = context->next)
        is_clear =
            context->has_ended || (!context->measuring.counters && !context->sampling.is_on &&
                                   !context->measuring.open.shape);
    if (!is_clear)
        profiler_lock_allow();
    return is_clear;
}

void leaving_tick(void) {
    static bool is_closed;
    if (!is_closed && is_time_up()) {
        is_closed = true;
        region_close();
        notes_remark("the recording was stopped %ld s after its first launch, by --stop-after",
                     root.settings.number[SETTING_STOP_AFTER]);
    } else if (is_closed && upkeep_stop_everything(end_trace) && let_go()) {
        has_left = true;
        writer_end_recording();
    }
}

bool leaving_is_done(void) {
    return has_left;
}
