#include "schema/history.h"

#include <stdlib.h>

#include "schema/database.h"

extern const char history_sql[];

static int compare_shapes(const void *left, const void *right) {
    const struct past_shape *a = left;
    const struct past_shape *b = right;
    if (a->kernel_key != b->kernel_key)
        return a->kernel_key < b->kernel_key ? -1 : 1;
    return memcmp(&a->dimensions, &b->dimensions, sizeof a->dimensions);
}

static struct past_shape read_row(sqlite3_stmt *row) {
    int column = 0;
    struct past_shape shape = {.kernel_key = sqlite3_column_int64(row, column++)};
    for (int i = 0; i < 3; i++)
        shape.dimensions.grid[i] = (uint32_t)sqlite3_column_int64(row, column++);
    for (int i = 0; i < 3; i++)
        shape.dimensions.block[i] = (uint32_t)sqlite3_column_int64(row, column++);
    shape.dimensions.dynamic_shared_bytes = (uint32_t)sqlite3_column_int64(row, column++);
    shape.has_counters = sqlite3_column_int(row, column++);
    shape.sass_pending = sqlite3_column_int(row, column++);
    shape.alone_ns = sqlite3_column_int64(row, column++);
    shape.instructions = sqlite3_column_int64(row, column);
    return shape;
}

bool history_read(struct history *history, const char *path, struct reason *why) {
    sqlite3 *database = database_open(path, why);
    if (!database)
        return false;
    sqlite3_stmt *rows = NULL;
    int status = sqlite3_prepare_v2(database, history_sql, -1, &rows, NULL);
    while (status == SQLITE_OK && (status = sqlite3_step(rows)) == SQLITE_ROW)
        status = ARRAY_PUSH(history->shapes, read_row(rows)) ? SQLITE_OK : SQLITE_NOMEM;
    sqlite3_finalize(rows);
    sqlite3_close(database);
    if (history->shapes.count)
        qsort(history->shapes.items, history->shapes.count, sizeof(struct past_shape),
              compare_shapes);
    return status == SQLITE_DONE || fail(why, "cannot read %s: %s", path, sqlite3_errstr(status));
}

const struct past_shape *history_find(const struct history *history, int64_t kernel_key,
                                      const struct dimensions *dimensions) {
    struct past_shape key = {.kernel_key = kernel_key, .dimensions = *dimensions};
    return history->shapes.count ? bsearch(&key, history->shapes.items, history->shapes.count,
                                           sizeof key, compare_shapes)
                                 : NULL;
}
