#include "schema/format.h"

#include <string.h>

#include "base/containers.h"

/* What each format added to tables.sql. A row here is all the migration that a new table or column
 * needs. An added column must allow NULL, which the views then take for "not known". */
static const struct addition {
    int version;
    const char *table;
    const char *column;  /* NULL for the whole table. */
    const char *derived; /* The column of an older file, as SQL on its row `original`; or NULL. */
} additions[] = {
    {2, "kernels", "is_linked", NULL},
    {2, "kernels", "origin", NULL},
    {2, "kernels", "compiled_from_ptx", "0"},
    {2, "kernels", "is_debug", NULL},
    {2, "kernels", "serialises_wgmma", NULL},
    {2, "kernels", "is_rdc", NULL},
    {2, "kernels", "register_budgets", NULL},
    {2, "kernels", "barriers", NULL},
    {2, "kernels", "required_block_threads", NULL},
    {2, "functions", "loop_depth", NULL},
    {2, "access_sites", "detail", NULL},
    {2, "access_sites", "register_budget", NULL},
    {2, "call_sites", "needed_registers", NULL},
    {2, "call_sites", "takes_object", NULL},
    {2, "call_sites", "takes_copy", NULL},
    {2, "call_sites", "takes_arguments", NULL},
    {2, "kept_cubins", NULL, NULL},
    {2, "shapes", "time_reason_code", NULL},
    {2, "shapes", "counters_reason_code", NULL},
    {2, "shapes", "sass_reason_code", NULL},
    {2, "shapes", "first_launch_ns", NULL},
    {2, "shapes", "last_launch_ns", NULL},
    {2, "counter_totals", "thread_instructions", NULL},
    {2, "sampled_kernels", NULL, NULL},
    {2, "stall_samples", NULL, NULL},
    {2, "site_samples", NULL, NULL},
    {2, "function_samples", NULL, NULL},
    {2, "instruction_samples", NULL, NULL},
    {2, "skipped_code", NULL, NULL},
    /* These are the words that format 1 stored, whatever the code's sentence is now. */
    {2, "sweep_variants", "reason_code",
     "CASE original.reason WHEN 'it did not change the code' THEN 'same_code' END"},
    {2, "sweep_variants", "method", "'rerun'"},
    {2, "sweep_variants", "results", "'not_compared'"},
    {2, "sweep_variants", "method_reason", NULL},
    {2, "sweep_variants", "block_threads", NULL},
    {2, "sweep_variants", "trial_ns", NULL},
    {2, "sweep_variants", "shipped_trial_ns", NULL},
    {2, "sweep_variants", "trial_noise_ns", NULL},
    {2, "sweep_variants", "theoretical_occupancy", NULL},
    {2, "sweep_variants", "achieved_occupancy", NULL},
    {2, "sweep_variants", "local_loads", NULL},
    {2, "sweep_variants", "local_stores", NULL},
    {2, "sweep_variants", "applied_kernel_key", NULL},
    {2, "sweep_images", NULL, NULL},
};

enum { XINFO_HIDDEN = 6 }; /* In a row of PRAGMA table_xinfo. Not 0 for a generated column. */

/* NULL if format `version` has the column, or with NULL the table. */
static const struct addition *later_addition(int version, const char *table, const char *column) {
    for (const struct addition *added = additions; added < additions + COUNT_OF(additions); added++)
        if (added->version > version && strcmp(added->table, table) == 0 &&
            (!added->column || (column && strcmp(added->column, column) == 0)))
            return added;
    return NULL;
}

bool format_has_table(const struct format_source *source, const char *table) {
    return !later_addition(source->version, table, NULL);
}

/* Takes `sql`. NULL on failure. */
static sqlite3_stmt *prepare(sqlite3 *database, char *sql) {
    sqlite3_stmt *statement = NULL;
    if (sql)
        sqlite3_prepare_v2(database, sql, -1, &statement, NULL);
    sqlite3_free(sql);
    return statement;
}

enum column_kind { COLUMN_ABSENT, COLUMN_PLAIN, COLUMN_KEY };

/* SQLite answers from the parsed schema, in which a view or a virtual table has no columns. */
static enum column_kind column_kind(sqlite3 *database, const char *schema, const char *table,
                                    const char *column) {
    int is_key = 0;
    if (sqlite3_table_column_metadata(database, schema, table, column, NULL, NULL, NULL, &is_key,
                                      NULL) != SQLITE_OK)
        return COLUMN_ABSENT;
    return is_key ? COLUMN_KEY : COLUMN_PLAIN;
}

/* Only for a table that is known to be no view and not virtual: the pragma would open those. */
static bool has_generated_column(sqlite3 *database, const char *schema, const char *table) {
    sqlite3_stmt *columns =
        prepare(database, sqlite3_mprintf("PRAGMA %s.table_xinfo(%s)", schema, table));
    int status = SQLITE_ERROR;
    while (columns && (status = sqlite3_step(columns)) == SQLITE_ROW &&
           !sqlite3_column_int(columns, XINFO_HIDDEN))
        ;
    sqlite3_finalize(columns);
    return status != SQLITE_DONE;
}

bool format_is_stored(sqlite3 *database, const char *schema, const char *table,
                      const char *column) {
    return column_kind(database, schema, table, column) != COLUMN_ABSENT &&
           !has_generated_column(database, schema, table);
}

/* Keys are checked too: without them, repeated rows would multiply in every join. */
static bool check_table(sqlite3_stmt *wanted, const struct format_source *source, const char *table,
                        struct reason *why) {
    if (!format_is_stored(source->database, source->schema, table, sqlite3_column_name(wanted, 0)))
        return fail(why, "its table %s is missing, or is computed and not stored", table);
    for (int i = 0; i < sqlite3_column_count(wanted); i++) {
        const char *column = sqlite3_column_name(wanted, i);
        if (!later_addition(source->version, table, column) &&
            column_kind(source->database, source->schema, table, column) !=
                column_kind(sqlite3_db_handle(wanted), "main", table, column))
            return fail(why, "its column %s.%s is missing, or not as format %d has it", table,
                        column, source->version);
    }
    return true;
}

static bool is_listed(const char *const *list, const char *name) {
    while (*list && strcmp(*list, name) != 0)
        list++;
    return *list != NULL;
}

static char *write_select(sqlite3_stmt *wanted, const struct format_source *source,
                          const char *table, const char *const *remapped) {
    sqlite3_str *select = sqlite3_str_new(NULL);
    for (int i = 0; i < sqlite3_column_count(wanted); i++) {
        const char *column = sqlite3_column_name(wanted, i);
        sqlite3_str_appendall(select, i ? ", " : "SELECT ");
        const struct addition *added = later_addition(source->version, table, column);
        if (added)
            sqlite3_str_appendf(select, "%s AS %s", added->derived ? added->derived : "NULL",
                                column);
        else
            sqlite3_str_appendf(select, "%s.%s", is_listed(remapped, column) ? "map" : "original",
                                column);
    }
    if (format_has_table(source, table))
        sqlite3_str_appendf(select, " FROM %s.%s original", source->schema, table);
    else
        sqlite3_str_appendall(select, " WHERE 0");
    return sqlite3_str_finish(select);
}

char *format_select(sqlite3 *model, const struct format_source *source, const char *table,
                    const char *const *remapped, struct reason *why) {
    /* Never run: it only names the columns. */
    sqlite3_stmt *wanted = prepare(model, sqlite3_mprintf("SELECT * FROM main.%s", table));
    char *select = NULL;
    reason_format(why, "out of memory");
    if (wanted && (!format_has_table(source, table) || check_table(wanted, source, table, why)))
        select = write_select(wanted, source, table, remapped);
    sqlite3_finalize(wanted);
    return select;
}
