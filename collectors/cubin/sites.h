/* Looking up a function's accesses and calls. */
#pragma once

#include "schema/records.h"

/* NULL if the instruction at `offset` is no such site. */
struct access_record *sites_access_at(const struct function_record *function, uint32_t offset);
struct call_record *sites_call_at(const struct function_record *function, uint32_t offset);
