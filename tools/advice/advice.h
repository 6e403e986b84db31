/* What to change in a kernel. rules.h says how the advice is found. */
#pragma once

#include "tools/recording/recording.h"

/* Makes a table of `kernel_id` and `advice`, with each kernel's first advice first. It needs
 * source_lines_register and summary_make. Clear the table afterwards, also after a failure. */
bool advice_for_all(const struct recording *recording, struct table *advice, struct reason *why);

/* The same for one kernel, in the run that the table `wanted_run` names, or else where it takes the
 * longest. It needs no summary. The columns are `cause`, `line`, `advice` and `rule`. */
bool advice_for_kernel(const struct recording *recording, int64_t kernel_key, struct table *advice,
                       struct reason *why);
