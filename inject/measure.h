/* Runs one launch alone in its context, under the collector that the policy chooses. */
#pragma once

#include "inject/catalog.h"

/* Before a launch. Unless the result is ACTION_PLAIN, the context is idle, its gate is closed, and
 * measure_end must follow the launch. */
enum action measure_begin(struct context *context, struct shape *shape, uint32_t correlation);
void measure_end(struct context *context, bool launched);

/* Before work that is not measured: ends an overdue measurement if it can, and passes the gate.
 * gate_leave must follow. */
void measure_admit(struct context *context);

enum urgency {
    URGENCY_ROUTINE, /* Only what has waited for a while, and only if nobody has the turn. */
    URGENCY_LAST_CHANCE,
    URGENCY_EXIT, /* Waits for running kernels in any case, so that the trace has their times. */
};

/* Ends an overdue measurement, and reads the counters' results. */
void measure_collect(struct context *context, enum urgency urgency);

/* Disables the range profiler if it has long been unused. `launches` is the process's count. */
void measure_rest(struct context *context, int64_t launches);

/* After a while, offers the shapes a collector that another process held, and ends patching that
 * could not be ended. */
void measure_retry(struct context *context);

/* Gives back all that CUPTI holds for it, when the context is about to end. */
void measure_release(struct context *context);
