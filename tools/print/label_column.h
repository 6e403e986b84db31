/* Shortens a table's column of kernel or function names, for printing. */
#pragma once

#include "tools/print/table.h"

enum { WIDEST_LABEL = 72 };

/* Fills the column `into` with short names for the column `from`, in the first `rows`, of at
 * most `width` and WIDEST_LABEL bytes. `hints` names a column that tells equal names apart, or
 * is NULL. */
void label_column(const struct table *table, size_t rows, const char *from, const char *hints,
                  const char *into, size_t width);
