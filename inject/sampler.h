/* Keeps tracing within the overhead budget. A program that launches slowly is traced throughout;
 * one that launches quickly is traced in windows of random length. The automatic budget also pays
 * for the windows that its estimates need. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "inject/caller.h"

/* Once the settings are read. */
void sampler_start(void);

/* Before a launch of `kernels` kernels: turns the trace on or off, and says whether it is on.
 * With `insist` it is turned on whatever the budget. Takes a lock only to change the state. */
bool sampler_admit(struct caller *caller, int64_t kernels, bool insist);

/* In place of sampler_admit, for one kernel that does not insist. True if the trace is off and
 * stays off. Otherwise it has done nothing, and sampler_admit must follow. */
bool sampler_pass_untraced(struct caller *caller);

/* Turns the trace on for one launch that sampler_admit has refused, or that is not recorded. */
void sampler_insist(void);

/* Before a launch that is not to be recorded. */
void sampler_suspend(void);
