#include "base/other_profiler.h"

#include <stdlib.h>
#include <string.h>

bool other_profiler_is_nsight_compute(void) {
    return getenv("NV_COMPUTE_PROFILER_PERFWORKS_DIR") && getenv("NV_NSIGHT_INJECTION_PORT_BASE");
}

bool other_profiler_is_absent(struct reason *why) {
    const char *injected = getenv("CUDA_INJECTION64_PATH");
    if (other_profiler_is_nsight_compute())
        return fail(why, "the driver takes one tool at a time, and Nsight Compute is attached");
    return !injected || !*injected || strstr(injected, "libspillscope") ||
           fail(why, "the driver takes one tool at a time, and CUDA_INJECTION64_PATH is %s",
                injected);
}
