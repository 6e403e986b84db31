/* The result of a query, held in memory. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/containers.h"
#include "base/reason.h"

enum { TABLE_MAX_ROWS = 2000000 };

struct cell {
    int type; /* SQLITE_NULL, _INTEGER, _FLOAT or _TEXT. A blob becomes hexadecimal text. */
    int64_t integer;
    double real; /* Also an integer's value. */
    char *text;  /* NULL for the other types. */
};

/* Zeroed, it is empty. Columns whose names start with "_" are the tool's own, and not exported. */
struct table {
    ARRAY(char *) names;
    ARRAY(struct cell) cells;
    size_t rows;
    bool exports_all;
};

/* One row of a table. */
struct row {
    const struct table *table;
    size_t index;
};

#define FOR_ROWS(each, of) \
    for (struct row each = {of, 0}; (each).index < (of)->rows; (each).index++)

/* Runs every statement of `sql`, with ?1 bound to `parameter`, and keeps the last one's rows.
 * Release the table with table_clear, also after a failure. */
bool table_query(struct table *table, sqlite3 *database, const char *sql, int64_t parameter,
                 struct reason *why);

/* The same for one statement, which it finalises. */
bool table_fill(struct table *table, sqlite3_stmt *statement, struct reason *why);

/* Copies the table into `database`, as a new temporary table called `name`. */
bool table_store(const struct table *table, sqlite3 *database, const char *name,
                 struct reason *why);

void table_clear(struct table *table);

/* A table with no rows. `names` are separated by spaces. */
struct table table_with_columns(const char *names);

/* Appends a copy of `cells`, which has one for each column. */
void table_add_row(struct table *table, const struct cell *cells);

/* NULL for a NULL text. */
static inline struct cell cell_text(const char *text) {
    return (struct cell){.type = text ? SQLITE_TEXT : SQLITE_NULL, .text = (char *)text};
}

/* NULL for a negative number. */
static inline struct cell cell_integer(int64_t number) {
    return (struct cell){number < 0 ? SQLITE_NULL : SQLITE_INTEGER, number, (double)number, NULL};
}

/* Aborts if there is no such column. */
struct cell *row_cell(struct row row, const char *name);

static inline bool row_has(struct row row, const char *name) {
    return row_cell(row, name)->type != SQLITE_NULL;
}

/* 0 for NULL. */
static inline double row_number(struct row row, const char *name) {
    return row_cell(row, name)->real;
}

static inline int64_t row_integer(struct row row, const char *name) {
    return row_cell(row, name)->integer;
}

/* "" for anything but text. */
static inline const char *row_text(struct row row, const char *name) {
    const char *text = row_cell(row, name)->text;
    return text ? text : "";
}

static inline bool row_is(struct row row, const char *name, const char *text) {
    return strcmp(row_text(row, name), text) == 0;
}

/* Replaces a cell. The table takes `text`, which must come from malloc. */
void row_set_text(struct row row, const char *name, char *text);
