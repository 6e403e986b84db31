/* The program's NVTX ranges. This works before CUDA is used, and in a process that never uses it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Each copy of NVTX calls this, in the library that NVTX_INJECTION64_PATH names. */
__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id));

/* The innermost range that this thread has pushed, or "". It lasts until the thread's next range.
 */
const char *nvtx_current_range(void);

/* Whether a range with the name of --nvtx-range is open. */
bool nvtx_bound_is_open(void);
