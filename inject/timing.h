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

/* Before the trace is turned on again. */
void timing_end_gaps(void);

/* precision_longest_gap, by the records so far. Takes no lock. */
int64_t timing_longest_gap(int64_t launches, int64_t graph_nodes);

void timing_deliver(const struct trace_record *record);
