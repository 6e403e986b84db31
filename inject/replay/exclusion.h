/* Keeps the program's other threads out of the driver while one thread replays a launch. They wait
 * for as long as that takes: a replay needs nothing of them, and each of its own waits is bounded.
 */
#pragma once

#include <stdbool.h>

/* Around each of the program's driver calls. The first waits for a replay to end. */
void exclusion_begin_call(void);
void exclusion_end_call(void);

/* Inside such a call: shuts all others out, and waits for those that are under way. False, with
 * nobody shut out, if they have not returned by the deadline. */
bool exclusion_take(void);
void exclusion_release(void);
