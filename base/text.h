/* Strings that come from outside (names, paths, command lines), and how they stay plain text. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* The length of the well-formed UTF-8 character at `text`, or 0 if there is none. */
size_t text_character_bytes(const char *text);

/* Copies `text`, writing control characters and broken UTF-8 as \xNN, and cuts it to fit.
 * Four times the length plus one always suffices. Returns the bytes written, less the NUL. */
size_t text_printable(char *out, size_t capacity, const char *text);

/* Writes a JSON string, with U+FFFD for broken UTF-8. It holds no "<", so it is safe in HTML. */
void text_put_json(FILE *out, const char *text);

/* Joins NULL-terminated `words` into a line that a POSIX shell splits the same way.
 * The caller frees it. NULL without memory. */
char *text_shell_line(char *const *words);

/* Like sprintf into new memory, which the caller frees. NULL without memory. */
char *text_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The text after UTF-8's byte order mark, which some editors write, or else all of it. */
const char *text_skip_byte_order_mark(const char *text);

bool text_starts_with(const char *text, const char *prefix);

/* Reads a decimal number in [least, most] that is all of `text`. */
bool text_to_long(const char *text, long least, long most, long *number);
