/* Makes the code of one variant. Each sets every kernel's `key` and `reason`, and says whether the
 * variant is worth a run. */
#pragma once

#include "tools/sweep/sweep_plan.h"

/* Compiles the PTX into `folder`, where the library finds it. */
bool sweep_variant_compile(struct plan *plan, struct variant variant, const char *folder);

/* Runs the user's build, with the limit for each {}. The keys are left 0: only a run shows them. */
bool sweep_variant_build(struct plan *plan, struct variant variant, const char *command,
                         int64_t limit_ns);
