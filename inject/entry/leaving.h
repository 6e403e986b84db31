/* --stop-after: ends the recording while the program goes on. */
#pragma once

#include <stdbool.h>

/* For each of the writer's ticks. Once the time is up, launches are no longer recorded. It leaves,
 * and saves the recording, at the first later tick in which every context falls idle, and no stream
 * is capturing. */
void leaving_tick(void);

/* Whether it has left. No collector can start then, and nothing more is saved. */
bool leaving_is_done(void);
