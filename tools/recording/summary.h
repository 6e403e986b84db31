/* The ranked kernels that report, html, diff and check start from. */
#pragma once

#include "tools/recording/recording.h"

/* Defines `summary`, and with it the view `named`; see summary.sql. Its rows are in rank order. */
bool summary_make(const struct recording *recording, bool by_run, struct reason *why);
