/* The attribute lists of .nv.info sections. */
#pragma once

#include "collectors/cubin/file/bytes.h"

enum attribute_id {
    ATTRIBUTE_MAX_THREADS = 0x05,
    ATTRIBUTE_PARAMETER_BANK = 0x0a,
    ATTRIBUTE_REQUIRED_BLOCK = 0x10,
    ATTRIBUTE_FRAME_SIZE = 0x11,
    ATTRIBUTE_STACK_SIZE = 0x12,
    ATTRIBUTE_PARAMETER = 0x17,
    ATTRIBUTE_REGISTER_LIMIT = 0x1b,
    ATTRIBUTE_REGISTERS = 0x2f,
    ATTRIBUTE_BRANCH_TARGETS = 0x34,
    ATTRIBUTE_COMPILER_VERSION = 0x37,
    ATTRIBUTE_REQUIRED_CLUSTER = 0x3d,
    ATTRIBUTE_LARGE_PARAMETER = 0x45,
    ATTRIBUTE_BARRIERS = 0x4c,
    ATTRIBUTE_SETS_MAX_REGISTERS = 0x54,
    ATTRIBUTE_ANNOTATIONS = 0x55,
    ATTRIBUTE_GRID_COUNTS_CLUSTERS = 0x5b,
};

struct attribute {
    unsigned id;
    unsigned small;    /* The value, where it fits the header. */
    struct bytes data; /* Otherwise. */
};

/* Takes the first attribute off `rest`. False at the end, or, with `rest` not empty, at damage. */
bool attribute_next(struct bytes *rest, struct attribute *attribute);
