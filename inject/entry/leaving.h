/* --stop-after: ends the recording while the program goes on, and stops hooking its calls. */
#pragma once

#include <stdbool.h>

/* For each of the writer's ticks. Once the time is up, launches are no longer recorded. It leaves
 * at the first later tick in which every context falls idle, and no stream is capturing. */
void leaving_tick(void);

/* Whether it has left. Nothing may use CUPTI or the driver then. */
bool leaving_is_done(void);
