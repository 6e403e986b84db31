/* Counts per instruction, from CUPTI's SASS metrics, which patch the kernel's code.
 * Each call needs the context current and idle, and its range profiler enabled: without one, only
 * the first kernel is counted, tracing never resumes, and no call fails. */
#pragma once

#include "collectors/api.h"
#include "collectors/tally.h"

/* One for each device. Zeroed, it is not configured. */
struct sass_config {
    bool configured;
    uint64_t metric_ids[SASS_METRIC_COUNT];
};

/* Does nothing the second time: CUPTI cannot configure a device twice, even after unsetting. */
bool sass_configure(const struct api *api, struct sass_config *config, int device, const char *chip,
                    struct reason *why);

/* Pauses the trace and starts counting. Lazy patching is cheap in any program, but holds back later
 * launches while the kernel runs. Eager patching covers all loaded code, and holds back nothing. */
bool sass_begin(const struct api *api, CUcontext context, bool lazy, struct reason *why);

/* Adds the counts to `tally`. */
bool sass_read(const struct api *api, const struct sass_config *config, CUcontext context,
               struct tally *tally, struct reason *why);

/* Stops counting and resumes the trace. Follows every sass_begin that succeeded. */
bool sass_end(const struct api *api, CUcontext context, struct reason *why);
