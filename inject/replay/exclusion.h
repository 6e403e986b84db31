/* Keeps the program's other threads out of the driver while one thread replays a launch, or
 * detaches CUPTI. They wait for as long as that takes: it needs nothing of them, and each of its
 * own waits is bounded. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Around each of the program's driver calls. The first waits while the thread is shut out. */
void exclusion_begin_call(void);
void exclusion_end_call(void);

/* Inside such a call: shuts all others out, and waits for those that are under way. False, with
 * nobody shut out, if they have not returned by the deadline. */
bool exclusion_take(void);
void exclusion_release(void);

/* For the thread that has shut the others out: after so long they are let in, and for good. */
void exclusion_lapse_in(int64_t ns);

/* Whether any thread is waiting to be let in. */
bool exclusion_is_awaited(void);
