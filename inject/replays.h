/* Makes it safe to replay a graph untraced after it has been traced.
 *
 * CUPTI leaves each node pointing at the slot for the times of its last traced replay, and untraced
 * replays go on writing their end there. That spoils that replay's records, and those of whatever
 * gets the slot next. So the last traced replay is a decoy, whose records are ignored, and there is
 * another well before CUPTI uses the slots again. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Of one executable graph. Zeroed, it has never been traced. */
struct replays {
    enum { LAST_NONE, LAST_TIMED, LAST_DECOY } last; /* The last one that was traced. */
    uint32_t last_correlation;
    int64_t slots_before_last;

    int64_t slots_before_call, turns_before_call;
};

/* Before a launch of a graph with so many kernels, after the sampler has said whether it
 * `is_wanted`. Says whether it will be timed. */
bool replays_begin(struct replays *replays, uint32_t correlation, int64_t kernels, bool is_wanted);

/* After one that succeeded. */
void replays_end(struct replays *replays, uint32_t correlation, bool is_timed);
