/* The registers, predicates and memories that an instruction reads and writes. */
#pragma once

#include "collectors/cubin/sass/values.h"

/* The places where a value can be. Registers come first, numbered as in struct registers. */
enum {
    PLACE_PREDICATES = REGISTER_COUNT,
    PLACE_UNIFORM_PREDICATES = PLACE_PREDICATES + 8,
    PLACE_BARRIER_RESULT = PLACE_UNIFORM_PREDICATES + 8,
    /* A memory is one place, so a write to it replaces nothing. */
    PLACE_MBARRIERS,
    PLACE_SHARED,
    PLACE_GLOBAL,
    PLACE_LOCAL,
    PLACE_COUNT,
};

/* Places in a row. Empty for an immediate, a constant, RZ and PT. */
struct span {
    uint16_t first, count;
};

enum { READ_A, READ_B, READ_C, READ_UNIFORM, READ_P87, READ_P77, READ_P68, READ_MEMORY, READS };
enum { WRITE_RESULT, WRITE_MORE, WRITE_P81, WRITE_P84, WRITE_MEMORY, WRITES };

struct operands {
    struct span guard, reads[READS], writes[WRITES];
    bool known;   /* If not, the spans are every field that could be an operand. */
    bool partial; /* What it writes may keep its old value, or is narrower than the span. */
};

/* Takes any bits: an unknown opcode gives a result with `known` false. */
struct operands operands_of(struct instruction instruction, int architecture);

static inline bool span_holds(struct span span, unsigned place) {
    return place >= span.first && place - span.first < span.count;
}
