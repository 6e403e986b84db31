/* The driver takes one tool at a time. This tells whether another has claimed the process. */
#pragma once

#include "base/reason.h"

/* Whether Nsight Compute started this process. It leaves CUDA_INJECTION64_PATH empty, and ends a
 * process in which it is set. */
bool other_profiler_is_nsight_compute(void);

/* True if the process is free. Otherwise `why` names the other tool. */
bool other_profiler_is_absent(struct reason *why);
