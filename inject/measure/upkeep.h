/* What the collectors need between launches, and when a context or the process ends. */
#pragma once

#include "inject/state/contexts.h"

/* For each of the writer's ticks. Reads results that have waited, stops collectors that have long
 * been unused, and retries those that another process held. Waits for no other thread. */
void upkeep_tick(void);

/* Before a call that may destroy the context: reads its results while that is still possible. */
void upkeep_before_context_ends(struct context *context);

/* When the driver starts to destroy it: gives back all that CUPTI holds for it. */
void upkeep_end_context(struct context *context);

/* For the writer, while the program goes on. If every context falls idle, gives back all that CUPTI
 * holds for them, and runs `then` with the profiler lock still held. */
bool upkeep_stop_everything(void (*then)(void));

/* At exit, once the writer has stopped. Reads all results, and waits a deadline for the kernels
 * that still run, so that the trace has their times. */
void upkeep_finish(void);
