/* The time of a shape's untraced launches. Each gap in the trace is filled from the launches on
 * either side of it, so a kernel that slows down late is weighted by when it ran. Pure. */
#pragma once

#include <stdint.h>

enum { ESTIMATE_WAITING_GAPS = 32 };

struct stretch {
    double launches, ns;
};

struct gap {
    uint32_t last_correlation;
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
    int last_step; /* Across the last gap: 1 up, -1 down, or 0. */
    int gaps_until_calm;
    struct stretch filled;
};

void estimate_note_gap(struct estimate *estimate, struct gap gap);
void estimate_note_time(struct estimate *estimate, uint32_t correlation, uint64_t start_ns,
                        int64_t duration_ns);

/* All gaps so far, and `latest_launches` more after them. Empty if nothing has been timed. */
struct stretch estimate_gaps(const struct estimate *estimate, int64_t latest_launches);
