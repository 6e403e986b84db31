/* Writes a table as CSV or JSON. */
#pragma once

#include <stdio.h>

#include "tools/print/table.h"

/* RFC 4180, with NULL as an empty field. Text that a spreadsheet would run starts with "'". */
void export_csv(FILE *out, const struct table *table);

/* An array with an object for each row. It holds no "<", so it is safe inside HTML. */
void export_json(FILE *out, const struct table *table);
