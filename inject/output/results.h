/* Copies what the library knows into a store, as records. For the writer, or for the thread that
 * has stopped it. */
#pragma once

#include "schema/store.h"

/* Call it for each new store: the next update then puts in everything. */
void results_start_over(void);

/* Puts in what has changed since the last call, and says whether anything has. */
bool results_update(struct store *store);
