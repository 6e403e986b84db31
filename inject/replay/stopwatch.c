#include "inject/replay/stopwatch.h"

#include "collectors/trace.h"
#include "inject/state/bounded_wait.h"

/* Under the root lock, since records come on any thread. */
static struct {
    bool is_running, saw_other_work;
    uint32_t context_id;
    struct since_last_read {
        int launches, records;
        bool has_unsound_time;
        uint64_t latest_start_ns;
        int64_t latest_ns;
    } seen;
} stopwatch;

/* Records are counted, since their names can be those of variants that have been unloaded. */
static void receive(const struct trace_record *record) {
    struct since_last_read *seen = &stopwatch.seen;
    root_lock();
    if (stopwatch.is_running &&
        (!stopwatch.context_id || record->context_id == stopwatch.context_id) &&
        !trace_is_of_cupti(record)) {
        seen->records++;
        seen->has_unsound_time |= record->duration_ns < 0;
        if (record->start_ns >= seen->latest_start_ns) {
            seen->latest_start_ns = record->start_ns;
            seen->latest_ns = record->duration_ns;
        }
    }
    root_unlock();
}

bool stopwatch_prepare(struct reason *why) {
    return trace_start(root_api(), receive, why) && trace_pause(why);
}

bool stopwatch_start(const struct context *context, struct reason *why) {
    root_lock();
    stopwatch.is_running = true;
    stopwatch.context_id = context->id;
    stopwatch.saw_other_work = false;
    stopwatch.seen = (struct since_last_read){0};
    root_unlock();
    return trace_resume(why);
}

void stopwatch_stop(void) {
    trace_pause(&(struct reason){0});
    trace_flush(false);
    root_lock();
    stopwatch.is_running = false;
    root_unlock();
}

void stopwatch_count_launch(void) {
    root_lock();
    stopwatch.seen.launches++;
    root_unlock();
}

static int missing_records(void) {
    trace_flush(false);
    root_lock();
    int missing = stopwatch.seen.launches - stopwatch.seen.records;
    root_unlock();
    return missing;
}

/* CUPTI holds a buffer back until all its records are complete, so one flush may not bring them. */
double stopwatch_read_ns(void) {
    struct bounded_wait wait = bounded_wait_start();
    while (missing_records() > 0 && bounded_wait_pause(&wait, 0))
        ;
    root_lock();
    struct since_last_read seen = stopwatch.seen;
    stopwatch.saw_other_work |= seen.records > seen.launches;
    stopwatch.seen = (struct since_last_read){0};
    root_unlock();
    bool is_sound = seen.launches && seen.records == seen.launches && !seen.has_unsound_time;
    return is_sound ? (double)seen.latest_ns : UNKNOWN;
}

bool stopwatch_saw_other_work(void) {
    stopwatch_read_ns();
    root_lock();
    bool saw_any = stopwatch.saw_other_work;
    root_unlock();
    return saw_any;
}
