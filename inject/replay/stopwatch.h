/* Takes the times of replayed launches from the trace, which is off at all other times. An event
 * would add several microseconds. For the thread that has the exclusion. */
#pragma once

#include "inject/state/contexts.h"

/* Once, when the library starts. */
bool stopwatch_prepare(struct reason *why);

/* Turns the trace on, to time the kernel `symbol` in a context that is idle. */
bool stopwatch_start(const struct context *context, const char *symbol, struct reason *why);
void stopwatch_stop(void);

/* For an idle context, in which `launches` of the kernel have run since the last call: the time of
 * the last one. Negative if the trace has not got them all. */
double stopwatch_read_ns(int launches);

/* Whether any kernel has run there since the start that the replay did not launch. */
bool stopwatch_saw_other_work(void);
