/* Prints a sweep's results. sweep_rows.sql picks the winners. */
#pragma once

#include "tools/recording/recording.h"

/* Prints each kernel's variants and its winner. */
bool sweep_report_print(const struct recording *recording, struct reason *why);
