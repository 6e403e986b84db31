/* Measures text in a terminal's columns, and breaks it into lines. The text is well-formed UTF-8
 * without control characters, as text_printable makes it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct line {
    const char *text; /* Not terminated. */
    size_t bytes, width;
};

size_t wrap_width(const char *text);

/* Takes the longest line of at most `width` columns from `*rest`, and moves that past it. A line
 * ends at a space. A word that no line can hold is split if `may_split`, and else stands out. */
struct line wrap_next(const char **rest, size_t width, bool may_split);
