/* How long the trace's gaps may be, for each shape's estimated total to keep a standard error of
 * under 1%. The records are cut into blocks, each about as long as a short window. The more a
 * shape's time differs between blocks, the worse a window stands for the gap beside it. Pure. */
#pragma once

#include <stdint.h>

/* Of one shape. Zeroed, it has seen nothing. */
struct spread {
    int64_t block;
    double block_launches, block_ns;
    double usual_ns;                  /* Of a launch, in the blocks before. */
    double recent_ns, recent_squares; /* Sums over blocks, which fade. */
    double traced_ns;
};

/* Of all shapes. Zeroed, it has seen nothing. */
struct precision {
    int64_t block, records_left;
    uint32_t last_correlation;
    double usual_records; /* Of a block, about: a graph can make it much longer. */
    double traced_ns;
    /* Windows for each launch: the most that a shape has asked for in this round, and the last. */
    _Atomic double need, last_need;
};

/* For each timed launch. `total_ns` is the shape's estimated total so far. */
void precision_note(struct precision *precision, struct spread *spread, uint32_t correlation,
                    int64_t duration_ns, double total_ns);

/* In launches of all shapes, of which there have been `launches`. Needs no lock. */
int64_t precision_longest_gap(const struct precision *precision, int64_t launches);
