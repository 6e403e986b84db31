/* Which cubins a recording keeps, for `annotate`. For the writer, as results.h is. */
#pragma once

#include "schema/store.h"

/* Compresses the cubins whose kernels have come to matter, and puts in all that the store with this
 * number lacks. Says whether it put any. */
bool code_report_put(struct store *store, int store_number);
