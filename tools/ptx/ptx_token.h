/* The words of PTX. Comments count as blanks, and nothing is read past the text's NUL. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum ptx_token_kind {
    PTX_END,
    PTX_WORD,   /* An opcode, a register, a label or a symbol. */
    PTX_DOTTED, /* A directive, or one modifier: "ld.local.u32" is three tokens. */
    PTX_NUMBER,
    PTX_STRING,
    PTX_MARK, /* Any other character. */
};

enum { PTX_NONE = -1 };

struct ptx_token {
    const char *start;
    int length;
    enum ptx_token_kind kind;
};

/* For "%.*s". */
#define PTX_TEXT(token) (token).length, (token).start

/* Returns the next token, and moves `*at` past it. */
struct ptx_token ptx_next(const char **at);
struct ptx_token ptx_peek(const char *at);

/* Moves past the next token only if it is `text`. */
bool ptx_take(const char **at, const char *text);

/* From just after a "{" to just after its "}". False, at the text's end, if there is none. */
bool ptx_skip_braces(const char **at);

struct ptx_token ptx_word(const char *text);
bool ptx_is(struct ptx_token token, const char *text);
bool ptx_starts_with(struct ptx_token token, const char *prefix);

/* `words` has a space between each two. */
bool ptx_is_one_of(struct ptx_token token, const char *words);

static inline const char *ptx_end(struct ptx_token token) {
    return token.start + token.length;
}

/* False unless it is an integer below 2^48, so that sums of a few cannot overflow. */
bool ptx_integer(struct ptx_token token, int64_t *value);

/* The bytes of a type such as ".f32", or 0 for any other token. */
int ptx_type_bytes(struct ptx_token token);

/* 4 for ".v4", and 0 for a token that is no vector's length. */
int ptx_vector_length(struct ptx_token token);
