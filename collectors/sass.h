/* Counts per instruction, from CUPTI's SASS metrics, which patch the kernel's code.
 * Each call needs the context current and idle, and its range profiler enabled: without one, only
 * the first kernel is counted, tracing never resumes, and no call fails. */
#pragma once

#include "collectors/api.h"
#include "collectors/tally.h"

/* One for each device. Zeroed, it is not configured. */
struct sass_config {
    bool is_set;
    bool is_spent;     /* It has been unset. */
    CUcontext context; /* The first that was patched, or NULL. */
    uint64_t metric_ids[SASS_METRIC_COUNT];
};

/* Does nothing the second time. The configuration must be unset before any context that used it
 * ends, and CUPTI then refuses another. So it serves only the first context that is patched. */
bool sass_configure(const struct api *api, struct sass_config *config, CUcontext context,
                    int device, const char *chip, struct reason *why);

/* Before a context for which sass_configure succeeded is destroyed. Otherwise CUPTI frees memory of
 * that context at exit, and crashes. */
void sass_unconfigure(const struct api *api, struct sass_config *config, int device);

/* Pauses the trace and starts counting. Lazy patching is cheap in any program, but holds back later
 * launches while the kernel runs. Eager patching covers all loaded code, and holds back nothing.
 * A failure is undone as by sass_end; if that fails too, `is_left_patched` is set. */
bool sass_begin(const struct api *api, struct sass_config *config, CUcontext context, bool lazy,
                bool *is_left_patched, struct reason *why);

/* Adds the counts to `tally`. After a failure CUPTI still has them, and they would reach the next
 * result. */
bool sass_read(const struct api *api, const struct sass_config *config, CUcontext context,
               struct tally *tally, struct reason *why);

/* Stops counting and ends the trace's pause. Follows every sass_begin that succeeded. False if
 * kernels may still be patched; sass_disable tries again. */
bool sass_end(const struct api *api, CUcontext context, struct reason *why);
bool sass_disable(const struct api *api, CUcontext context, struct reason *why);
