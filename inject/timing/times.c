#include "inject/timing/times.h"

#include "base/clock.h"
#include "inject/state/graphs.h"
#include "inject/state/holds.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"
#include "inject/state/waiting.h"
#include "inject/timing/expected.h"
#include "inject/timing/overlap.h"

#define LONG_KERNEL_NS (2 * MILLISECOND)

static struct precision precision;

void times_end_gaps(void) {
    root_lock();
    graphs_count_all_launches();
    FOR_EACH_SHAPE (shape) {
        struct gap gap = {.launches = shapes_launches_in_open_gap(shape)};
        gap.last_correlation = shape->launches.last_untraced_correlation;
        if (gap.launches)
            estimate_note_gap(&shape->times.estimate, gap);
        shape->times.launches_in_ended_gaps += gap.launches;
    }
    root_unlock();
}

int64_t times_longest_gap(int64_t launches) {
    return precision_longest_gap(&precision, launches);
}

/* Whether a launch of a kernel that can wait may have waited for a thread that was held so long.
 * Not if the hold was a small part of it, or the shape has taken as long undisturbed. */
static bool may_be_stretched(const struct shape_times *times, int64_t duration_ns,
                             int64_t held_ns) {
    int64_t least_ns = times->undisturbed.launches ? 100 * MICROSECOND : 2 * MILLISECOND;
    return held_ns >= least_ns && held_ns >= duration_ns / 10 &&
           duration_ns > times->longest_undisturbed_ns + times->longest_undisturbed_ns / 10;
}

/* For a kernel that can wait. Charges its allowance for a hold that may have stretched it. */
static enum time_kind judge_wait(struct shape *shape, const struct trace_record *record) {
    int64_t held_ns = holds_within_ns(record->start_ns, record->duration_ns);
    if (!may_be_stretched(&shape->times, record->duration_ns, held_ns))
        return TIME_UNDISTURBED;
    waiting_charge(shape->kernel->waiting_set, held_ns);
    if (held_ns < root.deadline_ns / 10 * 9)
        return TIME_MARKED;
    notes_remark("%.200s can wait, and ran while measuring held the program; that launch is not "
                 "among the timed ones",
                 shape->kernel->code->name);
    return held_ns >= record->duration_ns / 10 * 9 ? TIME_HELD : TIME_MARKED;
}

/* Takes the overlap with the kernel ahead of it off a dependent launch. */
static enum time_kind trim_overlap(struct trace_record *record, int64_t overlap_ns) {
    static bool is_said;
    if (overlap_ns > record->duration_ns)
        return TIME_MARKED; /* It did not wait, or the records have come out of order. */
    record->start_ns += (uint64_t)overlap_ns;
    record->duration_ns -= overlap_ns;
    if (!is_said)
        notes_remark("a dependent launch is timed from the end of the kernel ahead of it, if it "
                     "started earlier");
    is_said = true;
    return TIME_UNDISTURBED;
}

void times_note_patching(struct shape *shape, uint32_t correlation) {
    assert(root_is_locked());
    slowdown_note_patch(&shape->times.slowdown, correlation);
}

void times_note_patched_time(struct shape *shape, int64_t ns) {
    assert(root_is_locked());
    shape->times.slowdown.patched_ns = ns;
}

static void look_for_slowdown(struct shape *shape, bool has_ended) {
    double factor = slowdown_factor(&shape->times.slowdown, has_ended);
    if (factor == 0)
        return;
    notes_warn("since one launch was patched, %.200s has taken %.0f times as long; if the program "
               "does not explain that, use --sass never",
               shape->kernel->code->name, factor);
    shape->times.slowdown = (struct slowdown){0};
    for (struct context *context = contexts_all(); context; context = context->next)
        contexts_fail_collector(context, COLLECTOR_SASS, explain(REASON_STAYED_SLOW));
}

static void add_to(struct time_sum *sum, int64_t duration_ns) {
    sum->launches++;
    sum->ns += duration_ns;
}

static void add_undisturbed(struct shape *shape, const struct trace_record *record) {
    struct shape_times *times = &shape->times;
    int64_t duration_ns = record->duration_ns;
    add_to(&times->undisturbed, duration_ns);
    times->undisturbed_ns_squared += (double)duration_ns * (double)duration_ns;
    if (duration_ns > times->longest_undisturbed_ns)
        times->longest_undisturbed_ns = duration_ns;
    bool is_long = times->undisturbed.ns / times->undisturbed.launches >= LONG_KERNEL_NS;
    if (is_long != times->is_long)
        times->is_long = is_long;
    estimate_note_time(&times->estimate, is_long ? NULL : &precision, record->correlation,
                       record->start_ns, duration_ns);
    slowdown_note_time(&times->slowdown, record->correlation, duration_ns);
    look_for_slowdown(shape, false);
}

/* `as_launched` is what was known beforehand. What the record shows can only make it worse. */
static void add_time(struct shape *shape, struct trace_record record, enum time_kind as_launched,
                     int64_t overlap_ns) {
    enum time_kind kind = shape->launches.is_dependent && overlap_ns
                              ? trim_overlap(&record, overlap_ns)
                              : TIME_UNDISTURBED;
    if (kind == TIME_UNDISTURBED && shape->kernel->waiting_set)
        kind = judge_wait(shape, &record);
    if (kind == TIME_UNDISTURBED)
        kind = as_launched;

    if (kind == TIME_UNDISTURBED)
        add_undisturbed(shape, &record);
    else if (kind == TIME_HELD)
        shape->times.held_launches++;
    else
        add_to(&shape->times.marked, record.duration_ns);
    if (kind == TIME_MEASURED)
        add_to(&shape->times.measured, record.duration_ns);
}

void times_add_record(const struct trace_record *record) {
    enum time_kind kind = TIME_UNDISTURBED;
    root_lock();
    struct shape *shape = expected_match(record, &kind);
    /* An untraced launch of a graph may have moved the end of one that is ignored. */
    bool is_sound = record->duration_ns >= 0 && (shape || !record->from_graph);
    int64_t overlap_ns = is_sound ? overlap_note_record(record) : 0;
    if (shape) {
        shape->times.traced_in_graphs += record->from_graph;
        root.bad_timestamps += !is_sound;
    }
    if (shape && is_sound)
        add_time(shape, *record, kind, overlap_ns);
    root_unlock();
}

void times_finish(void) {
    trace_flush(true);
    root_lock();
    FOR_EACH_SHAPE (shape)
        look_for_slowdown(shape, true);
    root_unlock();
}
