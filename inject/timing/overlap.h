/* Programmatic dependent launch lets a kernel start while the one ahead of it in its stream still
 * runs, and most then wait for that one. Its own time is taken to begin where the other ends. */
#pragma once

#include "collectors/trace.h"

/* Before each traced launch of a kernel. Says whether the trace has been on since the last one in
 * this stream, so that its end will be known. Takes no lock. */
bool overlap_note_traced(CUstream stream);

/* For a launch that lets kernels of other streams start early. No record says which. */
void overlap_note_programmatic_event(void);

/* For each record with sound times, in the order of delivery. Returns for how long it ran before
 * the earlier kernels of its stream had ended: over its duration, if it ended first. Needs the
 * root lock. */
int64_t overlap_note_record(const struct trace_record *record);
