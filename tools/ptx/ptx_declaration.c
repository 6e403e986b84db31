#include "tools/ptx/ptx_declaration.h"

#include <stddef.h>

static const int64_t most_bytes = INT64_C(1) << 48;

enum ptx_space ptx_space_of(struct ptx_token token) {
    static const char *const names[] = {
        [PTX_REGISTER] = ".reg",  [PTX_PARAMETER] = ".param .param::func .param::entry",
        [PTX_LOCAL] = ".local",   [PTX_SHARED] = ".shared .shared::cta .shared::cluster",
        [PTX_GLOBAL] = ".global", [PTX_CONSTANT] = ".const"};
    for (enum ptx_space space = PTX_REGISTER; space <= PTX_CONSTANT; space++)
        if (ptx_is_one_of(token, names[space]))
            return space;
    return PTX_NO_SPACE;
}

enum ptx_linkage ptx_read_linkage(const char **at) {
    if (ptx_take(at, ".extern"))
        return PTX_EXTERN;
    if (ptx_take(at, ".weak") || ptx_take(at, ".common"))
        return PTX_WEAK;
    return ptx_take(at, ".visible") ? PTX_VISIBLE : PTX_INTERNAL;
}

static bool read_attributes(const char **at, struct ptx_declaration *declaration) {
    int depth = 0;
    do {
        struct ptx_token token = ptx_next(at);
        if (token.kind == PTX_END)
            return false;
        depth += ptx_is(token, "(") - ptx_is(token, ")");
        declaration->is_managed |= ptx_is(token, ".managed");
    } while (depth > 0);
    return true;
}

bool ptx_read_qualifiers(const char **at, struct ptx_declaration *declaration) {
    int64_t elements = 1;
    *declaration = (struct ptx_declaration){.linkage = ptx_read_linkage(at)};
    while (ptx_peek(*at).kind == PTX_DOTTED) {
        struct ptx_token token = ptx_next(at);
        if (!declaration->space) /* A second one says where a parameter points. */
            declaration->space = ptx_space_of(token);
        if (ptx_type_bytes(token))
            declaration->element_bytes = ptx_type_bytes(token);
        if (ptx_vector_length(token))
            elements = ptx_vector_length(token);
        declaration->is_surface |= ptx_is(token, ".surfref");
        declaration->is_texture |= ptx_is_one_of(token, ".texref .samplerref");
        if ((ptx_is(token, ".align") && !ptx_integer(ptx_next(at), &declaration->alignment)) ||
            (ptx_is(token, ".attribute") && !read_attributes(at, declaration)))
            return false;
    }
    declaration->element_bytes *= elements;
    if (!declaration->alignment)
        declaration->alignment = declaration->element_bytes ? declaration->element_bytes : 1;
    declaration->qualifiers_end = *at;
    return declaration->space && !(declaration->alignment & (declaration->alignment - 1));
}

static bool multiply(int64_t *size, int64_t factor) {
    return !__builtin_mul_overflow(*size, factor, size) && *size <= most_bytes;
}

/* Moves to the "," or ";" after one value, or to the "}" after the last of a list. */
static bool skip_value(const char **at) {
    for (;;) {
        struct ptx_token token = ptx_peek(*at);
        if (ptx_is_one_of(token, ", ; }"))
            return true;
        *at = ptx_end(token);
        if (token.kind == PTX_END || (ptx_is(token, "{") && !ptx_skip_braces(at)))
            return false;
    }
}

static int64_t count_values(const char *initialiser) {
    int64_t count = 0;
    if (ptx_take(&initialiser, "{"))
        do
            count++;
        while (skip_value(&initialiser) && ptx_take(&initialiser, ","));
    return count;
}

bool ptx_read_declarator(const char **at, struct ptx_declaration *declaration) {
    bool is_open_ended = false;
    declaration->name = ptx_next(at);
    declaration->size_bytes = declaration->element_bytes;
    declaration->range = 0;
    declaration->initialiser = NULL;
    if (declaration->name.kind != PTX_WORD)
        return false;
    if (ptx_take(at, "<") && !(ptx_integer(ptx_next(at), &declaration->range) && ptx_take(at, ">")))
        return false;
    while (ptx_take(at, "[")) {
        int64_t length = 0;
        if (ptx_take(at, "]"))
            is_open_ended = true;
        else if (!ptx_integer(ptx_next(at), &length) || !ptx_take(at, "]") ||
                 !multiply(&declaration->size_bytes, length))
            return false;
    }
    if (ptx_take(at, "=")) {
        declaration->initialiser = *at;
        if (!skip_value(at))
            return false;
    }
    return !is_open_ended ||
           multiply(&declaration->size_bytes,
                    declaration->initialiser ? count_values(declaration->initialiser) : 0);
}
