/* The part of the run that is recorded: all of it, or what lies between cudaProfilerStart and
 * cudaProfilerStop, or while an NVTX range of a given name is open on any thread. */
#pragma once

#include "inject/state/shapes.h"

/* Whether a launch that is made now is recorded. */
bool region_is_open(void);

/* For good. */
void region_close(void);

/* Before each recorded launch. The shape keeps the NVTX range that its first was made in. */
void region_note_range(struct shape *shape);
