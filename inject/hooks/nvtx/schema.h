/* Finds a range's name in an NVTX payload, by the schema that the program has registered for it. */
#pragma once

#include "inject/hooks/nvtx/name.h"
#include "inject/hooks/nvtx/payload_abi.h"

/* Returns the id of a schema that has a message: its own, if it has one. For any other, returns 0,
 * as NVTX does without a tool. */
uint64_t nvtx_schema_register(const void *domain, const struct schema_attributes *attributes);

/* Replaces `name` with the last message in the payloads, if there is one. A message is passed over
 * unless the schema leaves no doubt where it is: a wrong guess could crash the program. */
void nvtx_schema_read_message(const void *domain, const struct payload *payloads, size_t count,
                              struct nvtx_name *name);
