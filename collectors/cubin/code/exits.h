/* The ways on from one instruction, within its function. A call goes on to what follows it. */
#pragma once

#include "collectors/cubin/code/model.h"
#include "collectors/cubin/sass/instruction.h"

struct exits {
    bool ends_block, falls_through;
    int64_t target;     /* Or UNKNOWN. */
    struct bytes table; /* 32-bit targets of an indirect branch. */
};

/* Once the reader's work is used up, an indirect branch has no targets. */
struct exits exits_of(struct reader *reader, const struct function *function, uint32_t offset);

static inline bool exits_is_inside(const struct function_record *function, int64_t offset) {
    return offset >= function->start_offset && offset % INSTRUCTION_BYTES == 0 &&
           offset - function->start_offset < function->size_bytes;
}

static inline size_t exits_count(const struct exits *exits) {
    return 2 + exits->table.size / 4;
}

/* An offset in the section, or UNKNOWN. It may lie outside the function. */
static inline int64_t exits_at(const struct exits *exits, uint32_t offset, size_t i) {
    if (i == 0)
        return exits->target;
    if (i == 1)
        return exits->falls_through ? (int64_t)offset + INSTRUCTION_BYTES : UNKNOWN;
    return bytes_word(exits->table, (i - 2) * 4);
}
