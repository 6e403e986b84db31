/* The time of a shape's untraced launches. Each gap in the trace is filled from the launches on
 * either side of it, so a kernel that slows down late is weighted by when it ran. Pure. */
#pragma once

#include <stdint.h>

#include "inject/policy/precision.h"

enum { ESTIMATE_WAITING_GAPS = 32 };

/* Launches in a row, and their time. */
struct stretch {
    double launches, ns;
};

/* Launches in a row that were not traced. */
struct gap {
    uint32_t last_correlation; /* CUPTI's number for the last one's call. */
    int64_t launches;
};

/* Zeroed, it has seen nothing. */
struct estimate {
    /* Records arrive late, so a gap waits here for the first one from after it. */
    struct gap waiting[ESTIMATE_WAITING_GAPS];
    int waiting_count;

    double open_launches, open_span_ns, mean_before_ns; /* The gap before `current`. */
    struct stretch earlier, current;                    /* Traced, with no gap between them. */
    uint64_t current_start_ns, last_end_ns;
    /* From one launch to the next: in the last gap or full stretch, and in the one before. */
    double last_pace_ns, pace_before_ns;
    int last_step;         /* Whether times doubled or halved across the last gap: 1, -1 or 0. */
    int gaps_until_calm;   /* Until then, such a step may be the edge of a burst. */
    struct stretch filled; /* The gaps that have been given a time. */
    double timed_ns;
    struct spread spread;
};

/* When the trace is turned on again. */
void estimate_note_gap(struct estimate *estimate, struct gap gap);

/* For each undisturbed launch, in order. `precision` is NULL for a shape that is always traced. */
void estimate_note_time(struct estimate *estimate, struct precision *precision,
                        uint32_t correlation, uint64_t start_ns, int64_t duration_ns);

/* All gaps so far, and `latest_launches` more after them. Empty if nothing has been timed. */
struct stretch estimate_gaps(const struct estimate *estimate, int64_t latest_launches);
