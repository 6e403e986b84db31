/* Notices a shape that stays slow after one of its launches was patched. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zeroed, it has seen nothing. */
struct slowdown {
    bool was_patched;
    uint32_t patched_correlation;
    int64_t patched_ns; /* How long the patched launch took; 0 if none ran. */
    int64_t longest_before_ns, shortest_after_ns, launches_after;
};

/* For the first launch that is patched, or whose patching fails. */
void slowdown_note_patch(struct slowdown *slowdown, uint32_t correlation);

/* For each traced launch. */
void slowdown_note_time(struct slowdown *slowdown, uint32_t correlation, int64_t duration_ns);

/* How many times as long as any launch before the patch all later ones have taken. 0 unless that
 * is far beyond noise and near the patched launch's time, over enough launches. A run that
 * `has_ended` needs fewer. */
double slowdown_factor(const struct slowdown *slowdown, bool has_ended);
