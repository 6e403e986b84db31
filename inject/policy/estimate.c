#include "inject/policy/estimate.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { STRETCH_LAUNCHES = 512, CALM_GAPS = 256 };

static double recent_mean_ns(const struct estimate *estimate) {
    return (estimate->earlier.ns + estimate->current.ns) /
           (estimate->earlier.launches + estimate->current.launches);
}

static double current_pace_ns(const struct estimate *estimate) {
    return (double)(int64_t)(estimate->last_end_ns - estimate->current_start_ns) /
           estimate->current.launches;
}

static bool is_step(double before, double after) {
    return fmax(before, after) > 2 * fmin(before, after);
}

/* The share of the open gap's launches that were like those after it. Where the pace of launches
 * has changed across the gap, its own pace says when. */
static double later_share(const struct estimate *estimate, double pace_after_ns) {
    double pace_ns = estimate->open_span_ns / estimate->open_launches;
    double before_ns = estimate->pace_before_ns;
    if (before_ns <= 0 || pace_after_ns <= 0 || !is_step(before_ns, pace_after_ns))
        return 0.5;
    return fmin(fmax((pace_ns - before_ns) / (pace_after_ns - before_ns), 0), 1);
}

/* Says whether a change of time across a gap may be taken for a single step within it. It may not
 * if a step has lately been undone by the next. Then the times come in bursts, and gaps hide whole
 * ones; only the plain mean of both sides, too high beside a burst that is seen, makes up for them.
 */
static bool may_place_step(struct estimate *estimate, double before, double after) {
    int step = !is_step(before, after) ? 0 : after > before ? 1 : -1;
    if (step && step == -estimate->last_step)
        estimate->gaps_until_calm = CALM_GAPS;
    else if (estimate->gaps_until_calm)
        estimate->gaps_until_calm--;
    estimate->last_step = step;
    return !estimate->gaps_until_calm;
}

static void fill_open_gap(struct estimate *estimate, double pace_after_ns) {
    if (estimate->open_launches == 0)
        return;
    double after = estimate->current.ns / estimate->current.launches;
    double before = estimate->mean_before_ns > 0 ? estimate->mean_before_ns : after;
    bool may_place = may_place_step(estimate, before, after);
    double share = may_place ? later_share(estimate, pace_after_ns) : 0.5;
    double ns = estimate->open_launches * (before + share * (after - before));
    /* They cannot have taken longer than the GPU took to get from one side to the other. */
    if (may_place && is_step(before, after))
        ns = fmin(ns, fmax(estimate->open_span_ns, estimate->open_launches * fmin(before, after)));
    estimate->filled.launches += estimate->open_launches;
    estimate->filled.ns += ns;
    estimate->open_launches = 0;
}

void estimate_note_gap(struct estimate *estimate, struct gap gap) {
    if (estimate->waiting_count == ESTIMATE_WAITING_GAPS)
        gap.launches += estimate->waiting[--estimate->waiting_count].launches;
    estimate->waiting[estimate->waiting_count++] = gap;
}

/* Takes the gaps that ended before this launch, and returns their launches. */
static int64_t take_gaps(struct estimate *estimate, uint32_t correlation) {
    int64_t launches = 0;
    while (estimate->waiting_count &&
           (int32_t)(correlation - estimate->waiting->last_correlation) > 0) {
        launches += estimate->waiting->launches;
        memmove(estimate->waiting, estimate->waiting + 1,
                (size_t)--estimate->waiting_count * sizeof *estimate->waiting);
    }
    return launches;
}

void estimate_note_time(struct estimate *estimate, struct precision *precision,
                        uint32_t correlation, uint64_t start_ns, int64_t duration_ns) {
    int64_t untraced = take_gaps(estimate, correlation);
    bool has_times = estimate->current.launches > 0;
    double span_ns = (double)(int64_t)(start_ns - estimate->last_end_ns);
    if (has_times && (untraced || estimate->current.launches == STRETCH_LAUNCHES)) {
        double pace_ns = untraced ? span_ns / (double)untraced : current_pace_ns(estimate);
        fill_open_gap(estimate, pace_ns);
        estimate->pace_before_ns = estimate->last_pace_ns;
        estimate->last_pace_ns = pace_ns;
        estimate->mean_before_ns = recent_mean_ns(estimate);
        estimate->earlier = untraced ? (struct stretch){0} : estimate->current;
        estimate->current = (struct stretch){0};
    }
    if (untraced) {
        estimate->open_launches = (double)untraced;
        estimate->open_span_ns = span_ns;
    }
    if (estimate->current.launches == 0)
        estimate->current_start_ns = start_ns;
    estimate->current.launches++;
    estimate->current.ns += (double)duration_ns;
    estimate->last_end_ns = start_ns + (uint64_t)duration_ns;
    estimate->timed_ns += (double)duration_ns;
    if (precision)
        precision_note(precision, &estimate->spread, correlation, duration_ns,
                       estimate->timed_ns + estimate->filled.ns);
}

struct stretch estimate_gaps(const struct estimate *estimate, int64_t latest_launches) {
    if (estimate->current.launches == 0)
        return (struct stretch){0};
    struct estimate ended = *estimate;
    fill_open_gap(&ended, current_pace_ns(&ended));
    for (int i = 0; i < ended.waiting_count; i++)
        latest_launches += ended.waiting[i].launches;
    return (struct stretch){ended.filled.launches + (double)latest_launches,
                            ended.filled.ns + (double)latest_launches * recent_mean_ns(&ended)};
}
