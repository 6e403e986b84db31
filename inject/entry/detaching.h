/* Detaches CUPTI from a program that is no longer recorded, since it slows each launch until then.
 *
 * That is done as a launch returns, which is where NVIDIA allows it, and it races with other
 * threads in the driver. So the launching thread is first held for a moment, and CUPTI is detached
 * only if no other thread has called the driver meanwhile. */
#pragma once

#include <stdbool.h>

/* For each of the writer's ticks, once no collector can start again. Returns whether it is over:
 * CUPTI is then detached, or at least calls back no more, and standard error says which. */
bool detaching_tick(void);

/* After the writer has stopped: no further launch is held. */
void detaching_cancel(void);
