#include "tools/table.h"

#include <stdio.h>
#include <stdlib.h>

#include "schema/database.h"
#include "tools/memory.h"

static char *hexadecimal(const unsigned char *bytes, size_t size) {
    char *text = memory_need(calloc(size * 2 + 1, 1));
    for (size_t i = 0; i < size; i++)
        snprintf(text + 2 * i, 3, "%02x", bytes[i]);
    return text;
}

static struct cell read_cell(sqlite3_stmt *statement, int column) {
    struct cell cell = {.type = sqlite3_column_type(statement, column)};
    if (cell.type == SQLITE_INTEGER || cell.type == SQLITE_FLOAT) {
        cell.integer = sqlite3_column_int64(statement, column);
        cell.real = sqlite3_column_double(statement, column);
    } else if (cell.type == SQLITE_TEXT) {
        cell.text =
            memory_need(strdup(memory_need((void *)sqlite3_column_text(statement, column))));
    } else if (cell.type == SQLITE_BLOB) {
        const void *bytes = sqlite3_column_blob(statement, column);
        cell.text = hexadecimal(bytes, (size_t)sqlite3_column_bytes(statement, column));
        cell.type = SQLITE_TEXT;
    }
    return cell;
}

bool table_fill(struct table *table, sqlite3_stmt *statement, struct reason *why) {
    table_clear(table);
    int columns = sqlite3_column_count(statement);
    for (int i = 0; i < columns; i++) {
        char *name = memory_need(strdup(memory_need((void *)sqlite3_column_name(statement, i))));
        memory_check(ARRAY_PUSH(table->names, name));
    }
    int status = SQLITE_OK;
    for (; (status = sqlite3_step(statement)) == SQLITE_ROW && table->rows < TABLE_MAX_ROWS;
         table->rows++)
        for (int i = 0; i < columns; i++)
            memory_check(ARRAY_PUSH(table->cells, read_cell(statement, i)));
    if (status == SQLITE_ROW)
        reason_format(why, "the result has more than the limit of %d rows", TABLE_MAX_ROWS);
    else if (status != SQLITE_DONE)
        database_fail(sqlite3_db_handle(statement), why);
    sqlite3_finalize(statement);
    return status == SQLITE_DONE;
}

bool table_query(struct table *table, sqlite3 *database, const char *sql, int64_t parameter,
                 struct reason *why) {
    while (*sql) {
        sqlite3_stmt *statement = NULL;
        if (sqlite3_prepare_v2(database, sql, -1, &statement, &sql) != SQLITE_OK)
            return database_fail(database, why);
        if (sqlite3_bind_parameter_count(statement))
            sqlite3_bind_int64(statement, 1, parameter);
        if (statement && !table_fill(table, statement, why))
            return false;
    }
    return true;
}

void table_clear(struct table *table) {
    FOR_EACH (name, table->names)
        free(*name);
    FOR_EACH (cell, table->cells)
        free(cell->text);
    free(table->names.items);
    free(table->cells.items);
    *table = (struct table){0};
}

struct cell *row_cell(struct row row, const char *name) {
    const struct table *table = row.table;
    for (size_t i = 0; i < table->names.count; i++)
        if (strcmp(table->names.items[i], name) == 0)
            return &table->cells.items[row.index * table->names.count + i];
    abort(); /* The tool's SQL and its C disagree. */
}

void row_set_text(struct row row, const char *name, char *text) {
    struct cell *cell = row_cell(row, name);
    free(cell->text);
    *cell = (struct cell){.type = SQLITE_TEXT, .text = memory_need(text)};
}
