/* Detects another profiler in this process: the driver takes one at a time. */
#pragma once

#include "base/reason.h"

/* Whether Nsight Compute started this process. It leaves CUDA_INJECTION64_PATH empty, and ends a
 * process in which it is set. */
bool other_profiler_is_nsight_compute(void);

/* True if no other profiler has claimed the process. Otherwise `why` names it. */
bool other_profiler_is_absent(struct reason *why);
