/* Adds the trace's records to the times of their shapes, apart from what in them is not the
 * kernel's own work. */
#pragma once

#include "collectors/trace.h"
#include "inject/state/shapes.h"

/* For each record, on whatever thread CUPTI delivers it. Takes the root lock. */
void times_add_record(const struct trace_record *record);

/* Before the trace is turned on again. Takes the root lock. */
void times_end_gaps(void);

/* The most launches that a gap should hold, after so many in all. Takes no lock. */
int64_t times_longest_gap(int64_t launches);

/* So that a kernel which stays slow is noticed: before a launch is patched, and with how long it
 * took, or 0 if that is not known. Both need the root lock. */
void times_note_patching(struct shape *shape, uint32_t correlation);
void times_note_patched_time(struct shape *shape, int64_t ns);

/* At exit: has the last records delivered, also those of kernels that have not ended. */
void times_finish(void);
