/* Matches the trace's records to the launches that they time. */
#pragma once

#include "collectors/trace.h"
#include "inject/catalog.h"

/* Before a launch. A `marked` time is used only where there is no other. Takes no lock. */
void timing_expect(uint32_t correlation, const struct shape *shape, bool marked);

/* For a launch that failed. */
void timing_cancel(uint32_t correlation);

/* A graph's records name no launch of their own, so they are matched by name and shape.
 * Needs the root's lock. */
void timing_expect_node(const struct context *context, struct shape *shape,
                        const struct dimensions *dimensions);

/* Drops those records of a graph's launch that have not been delivered yet. */
void timing_ignore_replay(uint32_t correlation);

/* Before the trace is turned on again. */
void timing_end_gaps(void);

/* The most launches that a gap should hold, after so many in all. Takes no lock. */
int64_t timing_longest_gap(int64_t launches);

void timing_deliver(const struct trace_record *record);

/* After the last record. */
void timing_finish(void);
