/* Follows a function's registers through its flow, and notes where each access and call points. */
#pragma once

#include "collectors/cubin/code/flow.h"
#include "collectors/cubin/sass/values.h"

enum { PRINTF_BUFFER_REGISTER = 6 };

struct access_trace {
    struct value address;
    struct value stored[4]; /* Word by word. */
    uint8_t data_register;
    bool from_stack_pointer; /* The address is R1 plus a number. */
};

struct passed_address {
    int in_register;
    struct value address;
    bool is_used; /* The function that gets it, or a callee of that, reaches memory through it. */
};

/* A bit for each register. */
struct register_set {
    uint8_t bits[REGISTER_COUNT / 8];
};

struct call_trace {
    struct register_set windows; /* Those that hold the local window. */
    struct value stack_pointer, target;
    ARRAY(struct passed_address) addresses; /* All that registers hold at the call. */
};

struct frame {
    struct access_trace *accesses; /* One for each of the function's accesses. */
    struct call_trace *calls;      /* One for each of its calls. */
    size_t call_count;
    int size_bytes;
    bool is_dynamic;
};

/* The address that a register holds at a call, or NULL. */
const struct value *frame_passed_in(const struct call_trace *call, int in_register);

/* Starts from `entry`. Release `frame` with frame_clear, also after a failure. */
bool frame_trace(struct reader *reader, const struct function *function, const struct flow *flow,
                 const struct registers *entry, struct frame *frame);
void frame_clear(struct frame *frame);
