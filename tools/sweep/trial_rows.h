/* Stores what a replay showed of a kernel's variants. */
#pragma once

#include "tools/sweep/sweep.h"
#include "tools/sweep/trial_builds.h"

/* Adds a row to sweep_variants for each build. With a NULL `outcome` the kernel was not replayed,
 * and the rows say why. Marks the kernel as stored. */
bool trial_rows_store(struct sweep *sweep, const struct trial_kernel *trial,
                      const struct trial_outcome *outcome, struct reason *why);
