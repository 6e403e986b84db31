#include "tools/print/table.h"

#include <stdio.h>
#include <stdlib.h>

#include "schema/database.h"
#include "tools/common/memory.h"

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

static int bind_cell(sqlite3_stmt *statement, int position, const struct cell *cell) {
    if (cell->type == SQLITE_INTEGER)
        return sqlite3_bind_int64(statement, position, cell->integer);
    return cell->type == SQLITE_FLOAT
               ? sqlite3_bind_double(statement, position, cell->real)
               : sqlite3_bind_text(statement, position, cell->text, -1, SQLITE_STATIC);
}

bool table_store(const struct table *table, sqlite3 *database, const char *name,
                 struct reason *why) {
    size_t columns = table->names.count;
    sqlite3_str *create = sqlite3_str_new(NULL);
    sqlite3_str *insert = sqlite3_str_new(NULL);
    sqlite3_str_appendf(create, "CREATE TEMP TABLE \"%w\" (", name);
    sqlite3_str_appendf(insert, "INSERT INTO temp.\"%w\" VALUES (", name);
    for (size_t i = 0; i < columns; i++) {
        sqlite3_str_appendf(create, "\"%w\"%c", table->names.items[i], i + 1 < columns ? ',' : ')');
        sqlite3_str_appendf(insert, "?%c", i + 1 < columns ? ',' : ')');
    }
    sqlite3_stmt *statement = NULL;
    bool stored =
        database_run(database, memory_need(sqlite3_str_value(create)), why) &&
        sqlite3_prepare_v2(database, sqlite3_str_value(insert), -1, &statement, NULL) == SQLITE_OK;
    for (size_t row = 0; stored && row < table->rows; row++) {
        for (size_t i = 0; i < columns; i++)
            stored &= bind_cell(statement, (int)i + 1, &table->cells.items[row * columns + i]) ==
                      SQLITE_OK;
        stored &= sqlite3_step(statement) == SQLITE_DONE && sqlite3_reset(statement) == SQLITE_OK;
    }
    if (!stored)
        database_fail(database, why);
    sqlite3_finalize(statement);
    sqlite3_free(sqlite3_str_finish(create));
    sqlite3_free(sqlite3_str_finish(insert));
    return stored;
}

void table_add_row(struct table *table, const struct cell *cells) {
    for (size_t i = 0; i < table->names.count; i++) {
        struct cell cell = cells[i];
        cell.text = cell.text ? memory_need(strdup(cell.text)) : NULL;
        memory_check(ARRAY_PUSH(table->cells, cell));
    }
    table->rows++;
}

struct table table_with_columns(const char *names) {
    struct table table = {0};
    for (; *names; names += strcspn(names, " "), names += *names == ' ')
        memory_check(ARRAY_PUSH(table.names, memory_need(strndup(names, strcspn(names, " ")))));
    return table;
}

void table_clear(struct table *table) {
    FOR_EACH (name, table->names)
        free(*name);
    FOR_EACH (cell, table->cells)
        free(cell->text);
    free(table->names.items);
    free(table->cells.items);
    memset(table, 0, sizeof *table);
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
