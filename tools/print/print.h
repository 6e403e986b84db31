/* The one table printer, and prose beside it. Whatever a name holds, it is printed as text.
 * The format `text` fits the terminal or COLUMNS; grid.h says how a table does. */
#pragma once

#include "tools/print/table.h"

enum format { FORMAT_TEXT, FORMAT_CSV, FORMAT_JSON, FORMAT_MARKDOWN };

enum style {
    STYLE_PLAIN,
    STYLE_COUNT,
    STYLE_TIME,
    STYLE_BYTES,
    STYLE_PERCENT,
    STYLE_FIGURE,  /* Text that is aligned like a number. */
    STYLE_VERDICT, /* Coloured on a terminal. */
};

/* How text and Markdown show a column. A list ends with a zeroed one. */
struct column {
    const char *name, *title;
    enum style style;
    bool optional; /* Left out if every row shown has NULL there. */
};

/* Reads the value of --format. False if it names no format. */
bool print_format_named(const char *name, enum format *format);

static inline bool print_is_data(enum format format) {
    return format == FORMAT_CSV || format == FORMAT_JSON;
}

/* CSV and JSON give every row and exported column. Text and Markdown give the first `rows`, and
 * `columns`, or with NULL all. */
void print_table(enum format format, const struct table *table, const struct column *columns,
                 size_t rows);

/* Says how many rows were left out, if any. */
void print_rest(enum format format, size_t rows, size_t shown_rows);

/* The width to shorten the column `name` to: what the other columns leave on this terminal, or a
 * fair share of it if the table will not fit anyway. */
size_t print_room(const struct table *table, const struct column *columns, size_t rows,
                  const char *name);

/* These print nothing in CSV or JSON. A heading has a blank line before it. */
void print_heading(enum format format, const char *text);
void print_gap(enum format format);
void print_line(enum format format, const char *pattern, ...) __attribute__((format(printf, 2, 3)));

/* An item of a list. It is wrapped in a file or a pipe too. */
void print_item(enum format format, const char *pattern, ...) __attribute__((format(printf, 2, 3)));
