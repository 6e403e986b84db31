/* What to change in a kernel. */
#pragma once

#include "tools/recording/recording.h"

/* Makes a table of `kernel_id` and `advice`, with each kernel's first advice first. It needs
 * source_lines_register and summary_make. Clear the table afterwards, also after a failure. */
bool advice_for_all(const struct recording *recording, struct table *advice, struct reason *why);
