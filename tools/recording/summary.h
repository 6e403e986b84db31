/* The ranked kernels that report, html, diff and check start from. */
#pragma once

#include "tools/recording/recording.h"

#define FLAG_BY_RUN \
    { "by-run", 0, NULL, "a row for each process and device" }

/* Defines `summary`, and with it the view `named`; see summary.sql. Its rows are in rank order. */
bool summary_make(const struct recording *recording, bool by_run, struct reason *why);

/* Makes the table `namesakes`, whose hints tell kernels of one name apart; see namesakes.sql. */
bool summary_make_namesakes(const struct recording *recording, struct reason *why);
