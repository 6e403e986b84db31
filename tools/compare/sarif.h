/* The findings of `check` in SARIF 2.1.0, which code hosts show at the lines of a pull request. */
#pragma once

#include "tools/print/table.h"

/* Prints the rows of check.sql, with their _label filled in. Paths are from the folder `root`.
 * A finding with no file of its own is placed at `recording`. */
void sarif_print(const struct table *findings, const char *root, const char *recording,
                 int exit_status);
