/* Makes the code for one rerun of a sweep. Both functions set every kernel's `key` and
 * `reason`, and return whether any kernel is left to run. */
#pragma once

#include "tools/sweep/sweep_plan.h"

/* Compiles the PTX into `folder`, where the library finds it. */
bool sweep_variant_compile(struct plan *plan, struct variant variant, const char *folder);

/* Runs the user's build, with the limit for each {}. The keys are left 0: only a run shows them. */
bool sweep_variant_build(struct plan *plan, struct variant variant, const char *command,
                         int64_t limit_ns);
