/* What a recording says of a kernel's PC samples. For the writer, as results.h is. */
#pragma once

#include "inject/state/kernels.h"
#include "schema/store.h"

/* Charges the samples to their causes and puts them in the store, if they or the reason for their
 * lack have changed since the last call for that `store_number`. Says whether it did. */
bool sample_report_put(struct store *store, int store_number, struct kernel *kernel);
