/* Counts per instruction, from CUPTI's SASS metrics, which patch the kernel's code.
 * Each call needs the context current and idle, and its range profiler enabled: without one, only
 * the first kernel is counted, tracing never resumes, and no call fails. */
#pragma once

#include "collectors/api.h"
#include "collectors/tally.h"

/* One for each device. Zeroed, it is not configured. */
struct sass_config {
    CUcontext context; /* The one that it serves, while it is configured. */
    bool is_spent;
    uint64_t metric_ids[SASS_METRIC_COUNT];
};

/* Does nothing the second time. A device's configuration holds memory of the context that uses it,
 * so it serves only the first; and CUPTI may refuse another after it has been unset. */
bool sass_configure(const struct api *api, struct sass_config *config, CUcontext context,
                    int device, const char *chip, struct reason *why);

/* Before a context is destroyed. Otherwise CUPTI frees that memory at exit, and crashes. */
void sass_forget_context(const struct api *api, struct sass_config *config, CUcontext context,
                         int device);

/* Pauses the trace and starts counting. Lazy patching is cheap in any program, but holds back later
 * launches while the kernel runs. Eager patching covers all loaded code, and holds back nothing. */
bool sass_begin(const struct api *api, CUcontext context, bool lazy, struct reason *why);

/* Adds the counts to `tally`. */
bool sass_read(const struct api *api, const struct sass_config *config, CUcontext context,
               struct tally *tally, struct reason *why);

/* Stops counting and resumes the trace. Follows every sass_begin that succeeded. */
bool sass_end(const struct api *api, CUcontext context, struct reason *why);
