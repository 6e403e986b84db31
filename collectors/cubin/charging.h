/* Charges each of a kernel's PC samples to the code that caused it: an access site, a call site,
 * a function's returns, or its other code. docs/cubins.md has the rules. */
#pragma once

#include "schema/records.h"

/* NULL without memory. The caller frees it with samples_record_free. */
struct samples_record *charging_charge(const struct kernel_record *kernel,
                                       const struct pc_samples *samples, size_t count);
