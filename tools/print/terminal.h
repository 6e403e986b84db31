/* What standard output can show: how many columns, and whether in colour. */
#pragma once

#include <stddef.h>

/* The columns that text must fit: COLUMNS, or the terminal's. SIZE_MAX for a file or a pipe, whose
 * reader may search it by the line. */
size_t terminal_width(void);

/* Prints `length` bytes of `text`, after the escape sequence `colour` if the output takes it. */
void terminal_put(const char *colour, const char *text, size_t length);

#define TERMINAL_PLAIN ""
#define TERMINAL_BOLD "\033[1m"
#define TERMINAL_RED "\033[31m"
#define TERMINAL_YELLOW "\033[33m"
