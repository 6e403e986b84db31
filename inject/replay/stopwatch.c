#include "inject/replay/stopwatch.h"

#include "collectors/trace.h"
#include "inject/replay/comparer.h"
#include "inject/state/root.h"

/* Under the root lock, since records come on any thread. */
static struct {
    const char *symbol; /* NULL while it is stopped. */
    uint32_t context_id;
    bool saw_other_work;
    struct since_last_read {
        int launches;
        uint64_t latest_start_ns;
        int64_t latest_ns;
    } seen;
} stopwatch;

static void receive(const struct trace_record *record) {
    root_lock();
    bool is_here =
        stopwatch.symbol && (!stopwatch.context_id || record->context_id == stopwatch.context_id);
    if (is_here && strcmp(record->symbol, stopwatch.symbol) == 0) {
        stopwatch.seen.launches += record->duration_ns >= 0;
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

double stopwatch_read_ns(int launches) {
    trace_flush(false);
    root_lock();
    struct since_last_read seen = stopwatch.seen;
    stopwatch.seen = (struct since_last_read){0};
    stopwatch.saw_other_work |= seen.launches > launches;
    root_unlock();
    return seen.launches == launches ? (double)seen.latest_ns : UNKNOWN;
}

bool stopwatch_saw_other_work(void) {
    trace_flush(false);
    root_lock();
    bool saw_any = stopwatch.saw_other_work;
    root_unlock();
    return saw_any;
}
