/* Scans the code for memory accesses and calls, and ties each call to its callee. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Fills each function's accesses, calls and candidates. It follows resources_read. */
bool sites_find(struct reader *reader);

/* Makes `call` a call to `symbol`, which may be defined in this cubin or not. */
bool sites_name_external(struct reader *reader, struct call_record *call, uint32_t symbol);

/* False for a generic access that the code does not show to reach local memory. */
static inline bool sites_is_shown(const struct access_record *access) {
    return access->space != SPACE_GENERIC || access->reaches_frame;
}

/* The access, or the call, that the instruction at `offset` is. NULL if it is none. */
struct access_record *sites_access_at(const struct function_record *function, uint32_t offset);
struct call_record *sites_call_at(const struct function_record *function, uint32_t offset);
