/* The table of collectors, and the steps that are the same for each. Unless a comment says
 * otherwise, a call needs the profiler lock, and the context current, isolated and idle. */
#pragma once

#include "inject/state/shapes.h"

extern const struct collector collector_table[COLLECTOR_COUNT];

/* Stops those that this one excludes, and starts it. NULL, or why it did not start. */
const struct explanation *collectors_start(struct context *context, enum collector_id id);

/* Makes the collector of `measurement` ready for the launch that follows. NULL, or why it is not;
 * then nothing is left on. */
const struct explanation *collectors_begin(struct context *context,
                                           const struct measurement *measurement,
                                           const struct conditions *conditions);

/* Ends the open measurement's collector. With a `failure`, its result is dropped. Returns NULL, or
 * why there is no result. */
const struct explanation *collectors_end(struct context *context,
                                         const struct explanation *failure);

/* Gives the shapes every result that waits to be read. */
void collectors_read(struct context *context);

/* Stops them all, and drops the open measurement. A context that is ending may be busy, and then
 * the profiler lock may be withheld instead of held. */
void collectors_stop(struct context *context);

/* Tries again to undo what a collector could not. */
void collectors_repair(struct context *context);

/* Right before the context is destroyed. Needs it current, and nothing else. */
void collectors_end_context(struct context *context);
