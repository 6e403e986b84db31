/* The program's NVTX ranges. This works before CUDA is used, and in a process that never uses it.
 * core.c and payload.c take NVTX's calls, and open and close the ranges here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "inject/hooks/nvtx/name.h"

/* The innermost range with a name that this thread has pushed, in any domain, or "". It lasts until
 * the thread's next range. */
const char *nvtx_current_range(void);

/* Whether a range with the name of --nvtx-range is open. */
bool nvtx_selected_is_open(void);

/* Call it before any of those below, as often as you like. */
void nvtx_prepare(void);

/* Each thread has a stack for each domain; NULL is the default domain. Both return what NVTX does
 * without a tool. */
int nvtx_push(const void *domain, struct nvtx_name name);
int nvtx_pop(const void *domain);

/* A range that any thread may end, with the id that its start returned. */
uint64_t nvtx_start(struct nvtx_name name);
void nvtx_end(uint64_t id);
