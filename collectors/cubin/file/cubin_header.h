/* What a cubin's ELF header says, and the limits on the cubins that are read. */
#pragma once

#include "collectors/cubin/file/bytes.h"
#include "schema/records.h"

enum {
    CUBIN_OLDEST_ARCHITECTURE = 75,
    CUBIN_NEWEST_ARCHITECTURE = 121,
    CUBIN_MAX_BYTES = 1 << 30,
};

/* 90 for sm_90, or UNKNOWN if `image` is no cubin. */
int cubin_architecture(struct bytes image);
