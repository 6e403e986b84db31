/* Runs one launch alone in its context, under the collector that the policy chooses. All of this is
 * for the program's threads, inside a hook. */
#pragma once

#include "inject/state/shapes.h"

/* Whether the launch should ask measure_begin. Takes no lock. */
static inline bool measure_may_want(const struct context *context, const struct shape *shape) {
    return !shapes_is_done(shape, context) && !shape->measuring.is_postponed;
}

/* Before a launch. Unless the result is COLLECTOR_NONE, the context is idle and isolated, this
 * thread has the profiler lock, and measure_end must follow the launch. */
enum collector_id measure_begin(struct context *context, struct shape *shape, uint32_t correlation);

/* Waits for the launch, within its collector's limit. */
void measure_end(struct context *context, bool launched);

/* Around a call that gives the context work which is not measured. The first waits for another
 * thread's measurement, and ends an overdue one if it can. `waiting_kernels` are those that the
 * call launches; see state/waiting.h. */
void measure_begin_other_work(struct context *context, uint64_t waiting_kernels);
void measure_end_other_work(struct context *context);
