/* Takes the times of replayed launches from the trace, which is off at all other times. An event
 * would add several microseconds. For the thread that has the exclusion. */
#pragma once

#include "inject/state/contexts.h"

/* Once, when the library starts. */
bool stopwatch_prepare(struct reason *why);

/* Turns the trace on, for a context that is idle. */
bool stopwatch_start(const struct context *context, struct reason *why);
void stopwatch_stop(void);

/* For each launch that the replay makes, of any kernel. */
void stopwatch_count_launch(void);

/* For an idle context: the time of the last of those launches. Negative if there has been none
 * since the last call, or if the trace has not got them all by the deadline. */
double stopwatch_read_ns(void);

/* Whether any kernel has run there since the start that the replay did not launch. */
bool stopwatch_saw_other_work(void);
