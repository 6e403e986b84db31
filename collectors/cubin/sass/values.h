/* What a register is known to hold, and how one instruction changes that. Only enough of SASS is
 * modelled to follow addresses in the stack frame; every other result is unknown. */
#pragma once

#include "collectors/cubin/sass/instruction.h"

enum value_kind {
    VALUE_UNKNOWN,
    VALUE_NUMBER,   /* `low`. */
    VALUE_COUNTED,  /* Worked out from numbers and from the counters of loops alone. */
    VALUE_CONSTANT, /* The word at c[tag][low]. */
    VALUE_FRAME,    /* The address `low` bytes from the stack pointer at entry. */
    /* An address in a caller's object of cause `tag`: `high` bytes on from the one that was passed
     * in register `low`. */
    VALUE_OUTER,
};

/* What has been added to an address, on any path. */
enum {
    ADDED_COUNTER = 1,
    ADDED_UNKNOWN = 2,
    ADDED_WINDOW = 4, /* It was converted between local and generic. */
};

struct value {
    uint8_t kind;
    uint8_t tag;
    bool indexed;  /* An unknown amount was added, to a base from `low` to `high`. */
    uint8_t added; /* It also leaves no padding, so that memcmp can compare values. */
    int32_t low, high;
};

enum { FIRST_UNIFORM = 256, REGISTER_COUNT = FIRST_UNIFORM + 80 };

struct registers {
    struct value at[REGISTER_COUNT];
};

static inline struct value value_frame(int32_t offset) {
    return (struct value){.kind = VALUE_FRAME, .low = offset, .high = offset};
}

static inline bool value_is_slot(struct value value) {
    return value.kind == VALUE_FRAME && !value.indexed;
}

static inline bool value_is_address(struct value value) {
    return value.kind == VALUE_FRAME || value.kind == VALUE_OUTER;
}

/* What is added to a local address to make it a generic one. */
struct value values_window(int architecture);
bool values_is_window(struct value value, int architecture);

/* Updates `registers` to what they hold after `instruction`. */
void values_step(struct registers *registers, struct instruction instruction, int architecture);

/* The address that a local or generic load or store uses. */
struct value values_address(const struct registers *registers, struct instruction instruction,
                            int architecture);

/* Makes `into` cover `from` too, and says whether it changed. Around a loop an address keeps its
 * base, so that a pointer which walks an array stays in it. */
bool values_join(struct value *into, struct value from, bool around_loop);
