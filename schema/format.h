/* The formats of a recording, and how the tables of an older file are read as this release's.
 * Nothing here writes to a file, or runs any SQL that a file holds. */
#pragma once

#include <sqlite3.h>

#include "base/reason.h"

enum { FORMAT_VERSION = 2 };

/* One of the databases of a connection, with the format that its header states. */
struct format_source {
    sqlite3 *database;
    const char *schema;
    int version;
};

/* False for a table that a later format added. */
bool format_has_table(const struct format_source *source, const char *table);

/* Whether `table` is stored data with such a column: no view, no virtual table, and without any
 * generated column. */
bool format_is_stored(sqlite3 *database, const char *schema, const char *table, const char *column);

/* Checks that `table` of `source` is what its format promises, and returns a query that reads it
 * with the columns that it has in the main database of `model`, in that order. What the source's
 * format did not have yet is derived from what it had, is NULL, or has no rows. Free the query with
 * sqlite3_free.
 *
 * If the source has the table, the query ends with it, named `original`, so a join can be appended.
 * The columns in `remapped`, a list that ends with NULL, are read from a joined table `map`. */
char *format_select(sqlite3 *model, const struct format_source *source, const char *table,
                    const char *const *remapped, struct reason *why);
