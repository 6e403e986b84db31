/* Replays one launch with each build of its kernel: compares what they write, times them in turns,
 * and puts the memory back. docs/sweep.md gives the steps. */
#pragma once

#include "inject/replay/launch.h"
#include "inject/state/shapes.h"
#include "schema/trials.h"

/* Before the program's own launch, with the exclusion taken and the context current. Unless the
 * outcome is TRIAL_FINISHED or TRIAL_REFUSED, the program must not go on. */
void trial_run(const char *folder, const struct trial_order *order, struct context *context,
               const struct shape *shape, const struct program_launch *launch, bool is_last,
               struct trial_outcome *outcome);
