#include "inject/replay/stopwatch.h"

#include "collectors/trace.h"
#include "inject/replay/comparer.h"
#include "inject/state/bounded_wait.h"

/* Under the root lock, since records come on any thread. */
static struct {
    const char *symbol; /* NULL while it is stopped. */
    uint32_t context_id;
    bool saw_other_work;
    struct since_last_read {
        int launches, records;
        uint64_t latest_start_ns;
        int64_t latest_ns; /* Negative if that record has no sound time. */
    } seen;
} stopwatch;

static void receive(const struct trace_record *record) {
    root_lock();
    bool is_here =
        stopwatch.symbol && (!stopwatch.context_id || record->context_id == stopwatch.context_id);
    if (is_here && strcmp(record->symbol, stopwatch.symbol) == 0) {
        stopwatch.seen.records++;
        if (record->start_ns >= stopwatch.seen.latest_start_ns) {
            stopwatch.seen.latest_start_ns = record->start_ns;
            stopwatch.seen.latest_ns = record->duration_ns;
        }
    } else if (is_here) {
        /* CUPTI runs WaitNs itself, for the counters. */
        stopwatch.saw_other_work |=
            strcmp(record->symbol, COMPARER_SYMBOL) != 0 && !strstr(record->symbol, "WaitNs");
    }
    root_unlock();
}

bool stopwatch_prepare(struct reason *why) {
    return trace_start(root_api(), receive, why) && trace_pause(why);
}

bool stopwatch_start(const struct context *context, const char *symbol, struct reason *why) {
    root_lock();
    stopwatch.symbol = symbol;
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
    stopwatch.symbol = NULL;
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
    return seen.launches && seen.records == seen.launches ? (double)seen.latest_ns : UNKNOWN;
}

bool stopwatch_saw_other_work(void) {
    stopwatch_read_ns();
    root_lock();
    bool saw_any = stopwatch.saw_other_work;
    root_unlock();
    return saw_any;
}
