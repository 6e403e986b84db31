/* The ranked kernels that report, html, diff and check start from. Working them out takes the views
 * most of a second for 10,000 kernels, so the tool keeps a copy in each file that it writes. */
#pragma once

#include "tools/recording.h"

/* Defines `summary`, and with it the view `named`; see summary.sql. Its rows are in rank order. */
bool summary_make(const struct recording *recording, bool by_run, struct reason *why);

/* Before a database is saved. */
bool summary_keep(sqlite3 *database, struct reason *why);
