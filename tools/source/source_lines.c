#include "tools/source/source_lines.h"

#include <stdlib.h>

#include "base/containers.h"
#include "schema/database.h"
#include "tools/common/memory.h"
#include "tools/source/line_table.h"

enum { MAX_INLINING = 64 };

struct decoded {
    int64_t cubin_key;
    struct line_table *table; /* NULL if there is none. */
    UT_hash_handle hh;
};

struct cache {
    struct decoded *tables;
};

static struct bytes blob_of(sqlite3_stmt *row, int column) {
    const uint8_t *data = sqlite3_column_blob(row, column);
    return (struct bytes){data, (size_t)sqlite3_column_bytes(row, column)};
}

static const struct line_table *table_of(sqlite3_context *call, int64_t cubin_key) {
    struct cache *cache = sqlite3_user_data(call);
    struct decoded *decoded = NULL;
    HASH_FIND(hh, cache->tables, &cubin_key, sizeof cubin_key, decoded);
    if (decoded)
        return decoded->table;
    decoded = memory_need(calloc(1, sizeof *decoded));
    decoded->cubin_key = cubin_key;
    HASH_ADD(hh, cache->tables, cubin_key, sizeof cubin_key, decoded);
    memory_check(HASH_ADDED(decoded));
    sqlite3_stmt *row = NULL;
    if (sqlite3_prepare_v2(sqlite3_context_db_handle(call),
                           "SELECT debug_line, debug_str FROM line_tables WHERE cubin_key = ?", -1,
                           &row, NULL) == SQLITE_OK &&
        sqlite3_bind_int64(row, 1, cubin_key) == SQLITE_OK && sqlite3_step(row) == SQLITE_ROW)
        decoded->table = line_table_decode(blob_of(row, 0), blob_of(row, 1));
    sqlite3_finalize(row);
    return decoded->table;
}

static size_t look_up(sqlite3_context *call, sqlite3_value **arguments, struct place *places) {
    const struct line_table *table = table_of(call, sqlite3_value_int64(arguments[0]));
    return table ? line_table_find(table, (uint64_t)sqlite3_value_int64(arguments[1]), places,
                                   MAX_INLINING)
                 : 0;
}

static bool is_toolkit_header(const char *path) {
    return strstr(path, "/include/") &&
           (strstr(path, "/cuda") || strstr(path, "/targets/") || strstr(path, "/nvidia/"));
}

static const struct place *own_place(const struct place *places, size_t count) {
    size_t i = 0;
    while (i + 1 < count && is_toolkit_header(places[i].path))
        i++;
    return &places[i];
}

static void give_places(sqlite3_context *call, const struct place *places, size_t count) {
    sqlite3_str *text = sqlite3_str_new(NULL);
    for (size_t i = 0; i < count; i++) {
        char *path = line_table_real_path(places[i].path);
        const char *slash = strrchr(path, '/');
        sqlite3_str_appendf(text, "%s%s:%d", i ? " < " : "", slash ? slash + 1 : path,
                            places[i].line);
        free(path);
    }
    sqlite3_result_text(call, sqlite3_str_finish(text), -1, sqlite3_free);
}

static void source_line(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    struct place places[MAX_INLINING];
    size_t found = look_up(call, arguments, places);
    give_places(call, own_place(places, found), found > 0);
}

static void source_path(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    struct place places[MAX_INLINING];
    size_t found = look_up(call, arguments, places);
    if (found)
        sqlite3_result_text(call, line_table_real_path(own_place(places, found)->path), -1, free);
}

static void source_chain(sqlite3_context *call, int count, sqlite3_value **arguments) {
    (void)count;
    struct place places[MAX_INLINING];
    give_places(call, places, look_up(call, arguments, places));
}

static void free_decoded(struct decoded *decoded) {
    line_table_free(decoded->table);
    free(decoded);
}

static void free_cache(void *opaque) {
    struct cache *cache = opaque;
    HASH_RELEASE(cache->tables, free_decoded);
    free(cache);
}

bool source_lines_register(sqlite3 *database, struct reason *why) {
    static const struct {
        const char *name;
        void (*function)(sqlite3_context *, int, sqlite3_value **);
    } functions[] = {
        {"source_line", source_line}, {"source_path", source_path}, {"source_chain", source_chain}};
    struct cache *cache = memory_need(calloc(1, sizeof *cache));
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (sqlite3_create_function_v2(
                database, functions[i].name, 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, cache,
                functions[i].function, NULL, NULL, i ? NULL : free_cache) != SQLITE_OK)
            return database_fail(database, why);
    return true;
}
