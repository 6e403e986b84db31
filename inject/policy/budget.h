/* What the counters and SASS metrics may cost the program, and which shapes get it. Pure.
 *
 * Shapes cannot be ranked before they have run. So a shape is major if its GPU time so far is a
 * large enough share of all, and that share rises as the budget is spent. The others have only a
 * small part of the budget, which goes to those that come first. */
#pragma once

#include <stdint.h>

/* Set `share`, and zero the rest. */
struct budget {
    double share; /* Of the run's time. */
    _Atomic int64_t spent_ns;
    _Atomic int64_t minor_spent_ns; /* Of that. */
};

enum grant {
    GRANT_REFUSED,
    GRANT_TIME_FIRST, /* It depends on the shape's time, which is not known yet. */
    GRANT_MINOR,
    GRANT_MAJOR,
};

/* For one measurement of a shape that has had `shape_ns` of `gpu_ns`. `shape_ns` is negative if
 * it is not known. */
enum grant budget_ask(const struct budget *budget, int64_t run_ns, double shape_ns, double gpu_ns);

/* Only what was spent under GRANT_MINOR counts for the small part. */
void budget_charge(struct budget *budget, enum grant grant, int64_t ns);
