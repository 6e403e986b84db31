/* One function's statements, with each name traced to its declaration through PTX's scopes. */
#pragma once

#include "tools/ptx/ptx_module.h"

enum ptx_statement_kind {
    PTX_OPEN, /* "{" */
    PTX_CLOSE,
    PTX_LABEL,
    PTX_DECLARATION,
    PTX_LOCATION,  /* .loc */
    PTX_DIRECTIVE, /* Any other, such as .pragma or .callprototype. */
    PTX_INSTRUCTION,
};

/* Tokens of the body, from `first` up to but without `end`. */
struct ptx_span {
    int first, end;
};

struct ptx_statement {
    enum ptx_statement_kind kind;
    struct ptx_span span; /* With its guard and its ";". */
    int opcode, operands; /* An instruction's modifiers lie between these tokens. */
    int block;
};

/* A register, variable or label, or a name from outside the function. */
struct ptx_name {
    struct ptx_declaration declared; /* A label and a name from outside have no space. */
    int token;                       /* Where it is declared. PTX_NONE if outside the body. */
    int block;                       /* PTX_NONE for a name from outside the function. */
    const struct ptx_item *item; /* The module's, for such a name. NULL for %tid and the like. */
    bool is_alone;               /* A statement of the body declares it and no other. */
};

struct ptx_block {
    int parent;
    struct ptx_span statements;
    int calls, labels, children; /* Directly in it. */
    struct ptx_table *names, *ranges;
};

struct ptx_use {
    struct ptx_token token;
    int name; /* Its position among the names, or PTX_NONE. */
};

struct ptx_body {
    const struct ptx_item *item;
    ARRAY(struct ptx_use) tokens;
    ARRAY(struct ptx_statement) statements; /* From the body's "{" to its "}". */
    ARRAY(struct ptx_name) names;           /* The results come first, and then the parameters. */
    ARRAY(struct ptx_block) blocks;         /* The first holds only those. */
    int result_count, parameter_count;
    struct ptx_table *outside;
    bool has_two_spellings; /* ptxas takes %r03 for %r3. No compiler writes that: it is refused. */
};

/* `item` must have a body. NULL if it is malformed, or its blocks nest over 100 deep. */
struct ptx_body *ptx_body_read(const struct ptx_module *module, const struct ptx_item *item,
                               struct reason *why);
void ptx_body_free(struct ptx_body *body);

static inline struct ptx_token ptx_token_at(const struct ptx_body *body, int token) {
    return body->tokens.items[token].token;
}

/* NULL if that token is no name. */
static inline const struct ptx_name *ptx_name_at(const struct ptx_body *body, int token) {
    int name = body->tokens.items[token].name;
    return name == PTX_NONE ? NULL : &body->names.items[name];
}
