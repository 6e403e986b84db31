/* Which launches are recorded: all, or those between cudaProfilerStart and cudaProfilerStop, or
 * those made while an NVTX range of a given name is open on any thread. */
#pragma once

#include <stdbool.h>

bool bounds_include_now(void);
