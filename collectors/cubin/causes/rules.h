/* The patterns that give an unmarked access its cause. Each rule claims only accesses whose cause
 * is still unknown; causes.c applies them in order. */
#pragma once

#include "collectors/cubin/causes/frame.h"

struct region {
    int64_t start, end; /* From the stack pointer at entry. */
};

/* One function under analysis. */
struct subject {
    struct function *function;
    struct frame frame;
    ARRAY(struct region) parameter_copies;
    ARRAY(struct passed_address) given; /* The addresses that its callers pass. */
    bool may_reach_copy;                /* It or a caller has a copy of a parameter. */
    int64_t argument_bytes;             /* How much of its caller's frame it uses. */
    int64_t result_bytes;               /* What it returns through memory. */
    struct register_set windows;        /* Those that hold the local window at every call to it. */
    struct region slots;                /* Those of its objects; escapes_find sets it. */
    bool loads_slots_generically, is_called, queued;
};

static inline size_t subject_access_count(const struct subject *subject) {
    return subject->frame.accesses ? subject->function->record.accesses.count : 0;
}

static inline struct access_record *subject_access(const struct subject *subject, size_t i) {
    return &subject->function->record.accesses.items[i];
}

/* Optimised code loads a fixed slot of its own frame by a generic address only to copy a struct. */
static inline bool subject_loads_generically(const struct subject *subject, size_t i) {
    struct value address = subject->frame.accesses[i].address;
    return !subject_access(subject, i)->is_store && value_is_slot(address) &&
           address.added & ADDED_WINDOW && !subject->function->is_debug;
}

/* Gives an access its cause, unless it has one. */
static inline void subject_claim(const struct subject *subject, size_t i, enum cause cause,
                                 enum detail detail) {
    struct access_record *access = subject_access(subject, i);
    if (access->cause != CAUSE_UNKNOWN)
        return;
    access->cause = cause;
    access->detail = detail;
}

/* Registers that a callee stores once and reloads from the same slot. */
bool rules_find_saves(struct reader *reader, struct subject *subject);

/* The slow path of sinf, cosf and tanf, which is inlined. */
bool rules_find_range_reduction(struct reader *reader, struct subject *subject);

/* What a helper reads or writes through a pointer into the subject's frame. */
bool rules_find_helper_results(struct reader *reader, struct subject *subject,
                               const struct call_trace *call, const struct subject *helper);

/* The buffer given to vprintf. */
bool rules_find_printf_arguments(struct reader *reader, struct subject *subject, size_t call);

/* In a callee, slots at or above the stack pointer at entry. Sets argument_bytes. */
void rules_find_incoming_arguments(struct subject *subject, bool has_own_section);

/* In a callee, the stores of a value that it returns through memory. Sets result_bytes. */
void rules_find_returned_value(struct subject *subject);

/* In a caller, the `bytes` that a call returns through memory. */
bool rules_find_received_value(struct reader *reader, struct subject *subject, size_t call,
                               int64_t bytes);

/* In a caller, the temporary copy of a struct that a call gets in registers. */
bool rules_find_temporary(struct reader *reader, struct subject *subject, size_t call);

/* In a caller, the first `bytes` above the stack pointer at a call, and the temporary copy that
 * they are filled from. */
bool rules_find_outgoing_arguments(struct reader *reader, struct subject *subject, size_t call,
                                   int64_t bytes);

/* Fills parameter_copies. */
bool rules_find_parameter_copies(struct reader *reader, struct subject *subject);

/* The cause of the object that `address` points into, if no other rule claims the access. */
enum cause rules_object_cause(const struct subject *subject, struct value address);

/* What an access of cause `array` or `param_copy` does with its object. */
enum detail rules_object_detail(const struct subject *subject, size_t access);

/* Marks spills whose slot is live over a call, and sets each call's saved_bytes. */
bool rules_find_spills_across_calls(struct reader *reader, struct subject *subject,
                                    const struct flow *flow);
