#include "tools/ptx/ptx_token.h"

#include <stdlib.h>
#include <string.h>

static bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

static bool is_in_word(char letter) {
    return is_digit(letter) || (letter >= 'a' && letter <= 'z') ||
           (letter >= 'A' && letter <= 'Z') || letter == '_' || letter == '$';
}

/* Returns `at` if no comment starts there. One that is never closed runs to the text's end. */
static const char *skip_comment(const char *at) {
    if (at[0] == '#' || (at[0] == '/' && at[1] == '/')) /* The first, as in '# 1 "file"'. */
        return strchrnul(at, '\n');
    if (at[0] != '/' || at[1] != '*')
        return at;
    for (at += 2; *at; at++)
        if (at[0] == '*' && at[1] == '/')
            return at + 2;
    return at;
}

/* ptxas knows no escapes: a path may end in a backslash. */
static const char *skip_string(const char *quote) {
    const char *end = strchrnul(quote + 1, '"');
    return *end ? end + 1 : end;
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        while (*at == ' ' || (*at >= '\t' && *at <= '\r'))
            at++;
        const char *end = skip_comment(at);
        if (end == at)
            return at;
        at = end;
    }
}

struct ptx_token ptx_next(const char **at) {
    const char *start = skip_blanks(*at);
    const char *end = start + 1;
    enum ptx_token_kind kind = PTX_MARK;
    if (!*start) {
        kind = PTX_END;
        end = start;
    } else if (*start == '"') {
        kind = PTX_STRING;
        end = skip_string(start);
    } else if (is_digit(*start)) {
        kind = PTX_NUMBER;
        while (is_in_word(*end) || *end == '.')
            end++;
    } else if (*start == '.' && is_in_word(*end)) {
        kind = PTX_DOTTED;
        while (is_in_word(*end) || (end[0] == ':' && end[1] == ':'))
            end += *end == ':' ? 2 : 1;
    } else if (is_in_word(*start) || (*start == '%' && is_in_word(*end))) {
        kind = PTX_WORD;
        while (is_in_word(*end))
            end++;
    }
    *at = end;
    return (struct ptx_token){start, (int)(end - start), kind};
}

struct ptx_token ptx_peek(const char *at) {
    return ptx_next(&at);
}

bool ptx_take(const char **at, const char *text) {
    struct ptx_token token = ptx_peek(*at);
    if (!ptx_is(token, text))
        return false;
    *at = ptx_end(token);
    return true;
}

bool ptx_skip_braces(const char **at) {
    for (size_t depth = 1; depth;) {
        const char *mark = *at + strcspn(*at, "{}\"/#");
        const char *end = *mark == '"' ? skip_string(mark) : skip_comment(mark);
        if (!*mark) {
            *at = mark;
            return false;
        }
        depth += *mark == '{';
        depth -= *mark == '}';
        *at = end == mark ? mark + 1 : end;
    }
    return true;
}

struct ptx_token ptx_word(const char *text) {
    return (struct ptx_token){text, (int)strlen(text), PTX_WORD};
}

bool ptx_starts_with(struct ptx_token token, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)token.length >= length && memcmp(token.start, prefix, length) == 0;
}

bool ptx_is(struct ptx_token token, const char *text) {
    return (size_t)token.length == strlen(text) && ptx_starts_with(token, text);
}

bool ptx_is_one_of(struct ptx_token token, const char *words) {
    for (const char *end; *words; words = *end ? end + 1 : end) {
        end = strchrnul(words, ' ');
        if (end - words == token.length && memcmp(words, token.start, (size_t)token.length) == 0)
            return true;
    }
    return false;
}

bool ptx_integer(struct ptx_token token, int64_t *value) {
    if (token.kind != PTX_NUMBER)
        return false;
    char *end = NULL;
    unsigned long long number = strtoull(token.start, &end, 0);
    if (end + (*end == 'U') != ptx_end(token) || number >> 48)
        return false;
    *value = (int64_t)number;
    return true;
}

int ptx_type_bytes(struct ptx_token token) {
    static const char *const by_power[] = {".b8 .u8 .s8", ".b16 .u16 .s16 .f16 .bf16",
                                           ".b32 .u32 .s32 .f32 .f16x2 .bf16x2",
                                           ".b64 .u64 .s64 .f64", ".b128"};
    for (size_t power = 0; power < sizeof by_power / sizeof *by_power; power++)
        if (ptx_is_one_of(token, by_power[power]))
            return 1 << power;
    return 0;
}

int ptx_vector_length(struct ptx_token token) {
    return ptx_is_one_of(token, ".v2 .v4 .v8") ? token.start[2] - '0' : 0;
}
