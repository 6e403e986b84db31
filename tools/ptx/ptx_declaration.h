/* Declarations of variables, which look the same in a module, in a body and among parameters:
 * qualifiers (".visible .global .align 4 .b8"), and then declarators ("table[8] = {...}"). */
#pragma once

#include "tools/ptx/ptx_token.h"

enum ptx_space {
    PTX_NO_SPACE,
    PTX_REGISTER,
    PTX_PARAMETER,
    PTX_LOCAL,
    PTX_SHARED,
    PTX_GLOBAL,
    PTX_CONSTANT,
};

enum ptx_linkage { PTX_INTERNAL, PTX_EXTERN, PTX_WEAK, PTX_VISIBLE };

struct ptx_declaration {
    enum ptx_linkage linkage;
    enum ptx_space space;
    bool is_managed, is_surface, is_texture;
    int64_t element_bytes, alignment;
    const char *qualifiers_end;

    struct ptx_token name;
    int64_t size_bytes;      /* At most 2^48. */
    int64_t range;           /* 5 for "%r<5>", and otherwise 0. */
    const char *initialiser; /* After its "=", or NULL. */
};

/* PTX_NO_SPACE for a token that names none. */
enum ptx_space ptx_space_of(struct ptx_token token);

/* Reads ".visible" or the like, if that comes next. */
enum ptx_linkage ptx_read_linkage(const char **at);

/* Starts `declaration` anew. Both are false for what is malformed. */
bool ptx_read_qualifiers(const char **at, struct ptx_declaration *declaration);
bool ptx_read_declarator(const char **at, struct ptx_declaration *declaration);
