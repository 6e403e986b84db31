/* The app's commands for memory. */
#pragma once

#include "tests/standin/standin.h"

struct buffer {
    CUdeviceptr address;
    size_t bytes;
    bool is_mapped;
};

/* `kind` starts with plain, pitched, async, mapped, reserved, pinned, managed, exported, unseen or
 * pageable. A reserved range is mapped, and not yet accessible. */
CUresult buffers_allocate(struct buffer *buffer, const char *kind, size_t bytes);
CUresult buffers_free(struct buffer *buffer);
uint64_t buffers_checksum(const struct buffer *buffer);
