#include "inject/replays.h"

#include "collectors/trace.h"
#include "inject/sampler.h"
#include "inject/timing.h"

/* A slot is used again no sooner than 100,000 records later. */
enum { SAFE_SLOTS = 65536 };

static bool needs_decoy(const struct replays *replays) {
    return replays->last == LAST_TIMED ||
           (replays->last == LAST_DECOY &&
            trace_slots_used() - replays->slots_before_last > SAFE_SLOTS);
}

static void give_up_last(struct replays *replays) {
    if (replays->last != LAST_TIMED)
        return;
    timing_ignore_replay(replays->last_correlation);
    replays->last = LAST_DECOY;
}

bool replays_begin(struct replays *replays, uint32_t correlation, int64_t kernels, bool is_wanted) {
    if (!is_wanted && needs_decoy(replays))
        sampler_insist();
    replays->slots_before_call = trace_slots_used();
    replays->turns_before_call = trace_turns();
    if (!trace_is_on_after(replays->turns_before_call)) {
        give_up_last(replays); /* A capture or a patched launch is keeping the trace off. */
        return false;
    }
    if (!is_wanted)
        timing_ignore_replay(correlation);
    trace_expect_slots(kernels);
    return is_wanted;
}

void replays_end(struct replays *replays, uint32_t correlation, bool is_timed) {
    int64_t turns = replays->turns_before_call;
    bool is_unchanged = trace_turns() == turns;
    if (is_unchanged && trace_is_off_after(turns))
        return;
    if (is_unchanged && trace_is_on_after(turns)) {
        replays->last = is_timed ? LAST_TIMED : LAST_DECOY;
        replays->last_correlation = correlation;
        replays->slots_before_last = replays->slots_before_call;
        return;
    }
    /* Another thread turned the trace meanwhile, so the nodes may point at either replay. */
    give_up_last(replays);
    timing_ignore_replay(correlation);
    if (replays->last == LAST_NONE)
        replays->slots_before_last = replays->slots_before_call;
    replays->last = LAST_DECOY;
}
