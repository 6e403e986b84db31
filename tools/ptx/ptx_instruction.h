/* The parts of an instruction: its opcode, modifiers and operands. */
#pragma once

#include "tools/ptx/ptx_body.h"

/* Whether the statement is an instruction with one of `opcodes`, as ptx_is_one_of takes them. */
bool ptx_has_opcode(const struct ptx_body *body, const struct ptx_statement *statement,
                    const char *opcodes);

/* The token of the modifier that names a state space, or PTX_NONE. */
int ptx_space_token(const struct ptx_body *body, const struct ptx_statement *instruction);

/* PTX_NO_SPACE for a generic access, and for what is no access. */
enum ptx_space ptx_accessed_space(const struct ptx_body *body,
                                  const struct ptx_statement *instruction);

/* All of an instruction's operands, as one list. */
static inline struct ptx_span ptx_operands(const struct ptx_statement *instruction) {
    return (struct ptx_span){instruction->operands, instruction->span.end - 1};
}

/* Takes the first of a list that has commas between its members. Empty at the list's end. */
struct ptx_span ptx_take_operand(const struct ptx_body *body, struct ptx_span *list);

static inline int ptx_span_length(struct ptx_span span) {
    return span.end - span.first;
}

/* Whether the operand starts with `bracket`. If so, `inside` gets what it encloses. */
bool ptx_is_enclosed(const struct ptx_body *body, struct ptx_span operand, const char *bracket,
                     struct ptx_span *inside);

/* The position among the names of an operand that is one name and no more, or PTX_NONE. */
int ptx_lone_name(const struct ptx_body *body, struct ptx_span operand);

/* Reads an operand that is an integer, with or without a minus. */
bool ptx_lone_integer(const struct ptx_body *body, struct ptx_span operand, int64_t *value);

struct ptx_call {
    struct ptx_span results, arguments; /* Lists, without their parentheses. */
    const struct ptx_name *target;      /* A register for a call through a pointer. May be NULL. */
};

/* False if the statement is no call. */
bool ptx_read_call(const struct ptx_body *body, const struct ptx_statement *statement,
                   struct ptx_call *call);

/* What is called, if that is a function whose body the module has, and otherwise NULL. */
const struct ptx_item *ptx_defined_callee(const struct ptx_call *call);

/* A load or a store. */
struct ptx_access {
    enum ptx_space space; /* PTX_NO_SPACE if it is generic. */
    bool is_store, is_volatile;
    struct ptx_token type;
    int length; /* 1 for a scalar. */
    int base;   /* The token of the register or variable in its address. */
    int64_t offset;
    struct ptx_span values; /* A list. */
};

/* False unless it is a load or store at a name plus a number, with no modifier for ordering. */
bool ptx_read_access(const struct ptx_body *body, const struct ptx_statement *statement,
                     struct ptx_access *access);
