#include "inject/output/shape_report.h"

#include <math.h>

#include "base/clock.h"
#include "inject/state/root.h"

enum { LAUNCHES_TO_PATCH = 3 };

/* Measuring changes a launch's time by less than this time plus this share. */
#define PLAIN_DIFFERENCE_NS (100 * MICROSECOND)
#define PLAIN_DIFFERENCE_SHARE 0.02

static const struct explanation *first_of(const struct explanation *reason,
                                          const struct explanation *otherwise) {
    return reason ? reason : otherwise;
}

static bool was_policy_asked(const struct shape_measuring *measuring) {
    bool was_asked = measuring->progress.attempts || measuring->progress.plain_launches;
    FOR_EACH_COLLECTOR (id)
        was_asked |= measuring->failures[id] != NULL;
    return was_asked;
}

/* Why no launch of the shape was offered to the collectors, or NULL. */
static const struct explanation *why_not_offered(const struct shape *shape) {
    if (!shape->kernel->is_selected)
        return explain(REASON_NOT_SELECTED);
    if (!shape->dimensions.grid[0])
        return explain(REASON_TOO_MANY_SHAPES);
    if (!shapes_launches_outside_graphs(shape))
        return explain(root.settings.number[SETTING_GRAPHS] == GRAPHS_SPLIT
                           ? REASON_GRAPH_NOT_SPLIT
                           : REASON_ONLY_IN_GRAPHS);
    if (shape->kernel->skipped_launches && !was_policy_asked(&shape->measuring))
        return explain(REASON_SKIPPED);
    return NULL;
}

/* NULL if nothing has kept the collector from the shape. */
static const struct explanation *why_no_result(const struct shape *shape, enum collector_id id) {
    return first_of(why_not_offered(shape),
                    first_of(shape->measuring.refusals[id], shape->measuring.failures[id]));
}

static const struct explanation *why_no_time(const struct shape_times *times) {
    if (times->undisturbed.launches || times->marked.launches)
        return NULL;
    if (times->held_launches)
        return explain(REASON_ONLY_WHILE_HELD);
    return first_of(root.trace_failure, explain(REASON_NOT_IN_TRACE));
}

static const struct explanation *why_no_counters(const struct shape *shape) {
    if (shape->measuring.counters)
        return NULL;
    if (root.settings.number[SETTING_COUNTERS] == COUNTERS_NEVER)
        return explain(REASON_COUNTERS_OFF);
    return first_of(why_no_result(shape, COLLECTOR_COUNTERS), explain(REASON_COUNTERS_UNREAD));
}

static const struct explanation *why_no_sass(const struct shape *shape) {
    if (shape->measuring.sass)
        return NULL;
    const struct explanation *reason = why_no_result(shape, COLLECTOR_SASS);
    /* The counters come first, so what kept every launch from them kept it from being patched. */
    if (!reason && !shape->measuring.progress.attempts &&
        shapes_launches_outside_graphs(shape) >= LAUNCHES_TO_PATCH)
        reason = shape->measuring.failures[COLLECTOR_COUNTERS];
    return first_of(reason, explain(REASON_TOO_FEW_LAUNCHES));
}

/* The launches whose time is estimated otherwise than by the mean. Those are the untraced ones, and
 * the measured ones if they were plainly unlike the rest, as a first launch often is. */
static struct stretch estimated_launches(const struct shape *shape) {
    const struct shape_times *times = &shape->times;
    struct stretch estimated = estimate_gaps(&times->estimate, shapes_launches_in_open_gap(shape));
    if (!times->undisturbed.launches || !times->measured.launches)
        return estimated;
    double usual_ns = (double)times->undisturbed.ns / (double)times->undisturbed.launches;
    double measured_ns = (double)times->measured.ns / (double)times->measured.launches;
    if (fabs(measured_ns - usual_ns) > PLAIN_DIFFERENCE_NS + PLAIN_DIFFERENCE_SHARE * usual_ns) {
        estimated.launches += (double)times->measured.launches;
        estimated.ns += (double)times->measured.ns;
    }
    return estimated;
}

/* The rough clock can be behind the start. */
static int64_t since_start_ns(int64_t rough_ns) {
    return rough_ns > root.started_ns ? rough_ns - root.started_ns : 0;
}

void shape_report(const struct shape *shape, struct shape_record *record) {
    assert(root_is_locked());
    const struct shape_launches *launches = &shape->launches;
    const struct shape_times *times = &shape->times;
    /* The trace shows launches that no listing of a graph does: conditional, or from the device. */
    bool has_unlisted = times->traced_in_graphs > launches->in_graphs;
    /* Before the count is read, as other threads go on: no launch is then in a gap and not in it.
     */
    struct stretch estimated = estimated_launches(shape);
    const char *range = launches->nvtx_range;

    memset(record, 0, sizeof *record);
    record->shape_no = shape->number;
    record->device = (int)shape->kernel->identity.device;
    record->kernel_key = shape->kernel->identity.key;
    record->dimensions = shape->dimensions;
    memcpy(&record->occupancy, &shape->occupancy, sizeof record->occupancy);
    record->nvtx_range = range && *range ? range : NULL;

    record->graph_launches = has_unlisted ? times->traced_in_graphs : launches->in_graphs;
    record->launches = shapes_launches_outside_graphs(shape) + record->graph_launches;
    record->launches_exact = !has_unlisted && !launches->is_inexact && !root.uncounted_launches;

    record->first_launch_ns = since_start_ns(shape->first_launch_ns);
    record->last_launch_ns =
        has_unlisted || !launches->last_ns ? UNKNOWN : since_start_ns(launches->last_ns);

    record->timed_launches = times->undisturbed.launches;
    record->timed_ns = times->undisturbed.ns;
    record->timed_ns_squared = times->undisturbed_ns_squared;
    record->gap_launches = (int64_t)estimated.launches;
    record->est_gap_ns = estimated.ns;
    record->marked_launches = times->marked.launches;
    record->marked_ns = times->marked.ns;
    record->alone_ns = shape->measuring.progress.alone_ns;

    record->time_reason = why_no_time(times);
    record->counters_reason = why_no_counters(shape);
    record->sass_reason = why_no_sass(shape);
    record->sass_pending =
        record->sass_reason && record->sass_reason->code == REASON_TOO_FEW_LAUNCHES;
}
