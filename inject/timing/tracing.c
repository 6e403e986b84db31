#include "inject/timing/tracing.h"

#include "base/clock.h"
#include "collectors/trace.h"
#include "inject/state/captures.h"
#include "inject/state/notes.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"
#include "inject/timing/expected.h"
#include "inject/timing/overlap.h"
#include "inject/timing/times.h"

/* So many plain launches of a shape or a graph are traced whatever the budget. */
enum { FIRST_TRACED_LAUNCHES = 3 };

/* CUPTI uses a slot for a record's times again no sooner than 100,000 records later. */
enum { SAFE_SLOTS = 65536 };

static struct trace_schedule schedule;

static atomic_int kept_on;

static bool may_switch(bool on) {
    return !captures_any_open() && (on || !kept_on);
}

static bool switch_trace(bool on) {
    assert(!root_is_locked());
    struct reason why;
    if (!on)
        return trace_pause(&why);
    times_end_gaps();
    bool is_on = trace_resume(&why);
    if (!is_on)
        notes_warn("some kernels are not timed: %s", why.text);
    return is_on;
}

static int64_t longest_gap(int64_t launches) {
    return root.settings.number[SETTING_OVERHEAD] == OVERHEAD_AUTO ? times_longest_gap(launches)
                                                                   : INT64_MAX;
}

void tracing_start(void) {
    static const struct trace_controls controls = {clock_now_ns, clock_rough_ns, may_switch,
                                                   switch_trace, longest_gap};
    struct reason why;
    if (!trace_start(root_api(), times_add_record, &why)) {
        root.trace_failure = notes_keep(&why);
        notes_warn("kernels are not timed: %s", why.text);
    }
    trace_schedule_start(&schedule, &controls, root.overhead_share, root.started_ns);
}

void tracing_tick(void) {
    assert(threads_self()->role == THREAD_WRITER);
    struct reason why;
    if (!profiler_lock_take(false))
        return;
    if (!trace_restore(&why))
        notes_warn("some kernels are not timed: %s", why.text);
    trace_flush(false);
    profiler_lock_release();
}

static bool traces_all(void) {
    return root.settings.number[SETTING_TRACE] == TRACE_ALL;
}

bool tracing_begin_launch(struct thread_state *thread, const struct traced_launch *launch) {
    assert(threads_is_in_hook());
    struct shape_times *times = &launch->shape->times;
    bool is_first = !launch->is_measured && !launch->is_skipped &&
                    times->first_launches < FIRST_TRACED_LAUNCHES;
    bool is_required = launch->is_measured || is_first || times->is_long || traces_all();
    if (!trace_schedule_launch(&schedule, &thread->pace, 1, is_required))
        return false;
    /* Only now: a capture may have kept the trace off. */
    times->first_launches += is_first;
    bool follows_traced = overlap_note_traced(launch->stream);
    bool may_include_wait = launch->is_dependent && !follows_traced;
    enum time_kind kind = launch->is_skipped    ? TIME_MARKED
                          : traces_all()        ? TIME_UNDISTURBED
                          : may_include_wait    ? TIME_MARKED
                          : launch->is_measured ? TIME_MEASURED
                                                : TIME_UNDISTURBED;
    expected_add_launch(launch->correlation, launch->shape, kind);
    return true;
}

void tracing_keep_on(void) {
    assert(profiler_lock_is_mine());
    kept_on++;
    trace_schedule_require(&schedule);
    tracing_include_copies();
}

void tracing_let_go(void) {
    kept_on--;
}

void tracing_suspend(void) {
    trace_schedule_suspend(&schedule);
}

/* CUPTI leaves each node of a graph pointing at the slot for the times of its last traced launch,
 * and untraced launches go on writing their end there. That spoils that launch's records, and those
 * of whatever gets the slot next. So the last traced launch before a gap is a decoy, whose records
 * are ignored, and there is another well before CUPTI uses the slots again. */
static bool needs_decoy(const struct graph_tracing *tracing) {
    return tracing->last == LAST_TIMED ||
           (tracing->last == LAST_DECOY &&
            trace_slots_used() - tracing->slots_before_last > SAFE_SLOTS);
}

static void make_last_a_decoy(struct graph_tracing *tracing) {
    if (tracing->last != LAST_TIMED)
        return;
    expected_ignore_graph_launch(tracing->last_correlation);
    tracing->last = LAST_DECOY;
}

static bool schedule_graph(struct thread_state *thread, struct graph *graph) {
    bool is_first = graph->tracing.first_launches < FIRST_TRACED_LAUNCHES;
    /* Only the trace shows what a conditional node runs. */
    bool is_required = is_first || graph->listing.inexact || traces_all();
    bool is_traced = trace_schedule_launch(&schedule, &thread->pace,
                                           (int64_t)graph->listing.nodes.count, is_required);
    graph->tracing.first_launches += is_traced && is_first;
    return is_traced;
}

bool tracing_begin_graph(struct thread_state *thread, struct graph *graph, uint32_t correlation,
                         bool is_recorded) {
    assert(threads_is_in_hook());
    tracing_include_copies();
    if (!graph) {
        trace_schedule_require(&schedule); /* Nothing says whether it needs a decoy. */
        if (!is_recorded)
            expected_ignore_graph_launch(correlation);
        return false;
    }
    struct graph_tracing *tracing = &graph->tracing;
    if (!is_recorded)
        tracing_suspend();
    bool is_wanted = is_recorded && schedule_graph(thread, graph);
    if (!is_wanted && needs_decoy(tracing))
        trace_schedule_require(&schedule);
    tracing->slots_before_call = trace_slots_used();
    tracing->switches_before_call = trace_switches();
    if (!trace_is_on_after(tracing->switches_before_call)) {
        make_last_a_decoy(tracing); /* A capture or a patched launch can keep the trace off. */
        return false;
    }
    if (!is_wanted)
        expected_ignore_graph_launch(correlation);
    trace_expect_slots((int64_t)graph->listing.nodes.count);
    return is_wanted;
}

void tracing_end_graph(struct graph *graph, uint32_t correlation, bool is_timed) {
    struct graph_tracing *tracing = &graph->tracing;
    int64_t switches = tracing->switches_before_call;
    bool is_unchanged = trace_switches() == switches;
    if (is_unchanged && trace_is_off_after(switches))
        return;
    if (is_unchanged && trace_is_on_after(switches)) {
        tracing->last = is_timed ? LAST_TIMED : LAST_DECOY;
        tracing->last_correlation = correlation;
        tracing->slots_before_last = tracing->slots_before_call;
        return;
    }
    /* Another thread switched the trace meanwhile, so the nodes may point at either launch. */
    make_last_a_decoy(tracing);
    expected_ignore_graph_launch(correlation);
    if (tracing->last == LAST_NONE)
        tracing->slots_before_last = tracing->slots_before_call;
    tracing->last = LAST_DECOY;
}

void tracing_note_graph_changed(struct graph *graph) {
    graph->tracing.first_launches = 0;
}

void tracing_include_copies(void) {
    if (may_switch(true))
        trace_include_copies();
}
