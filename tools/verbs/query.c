/* `spillscope query`: runs one read-only SQL statement on a recording. */
#include "base/text.h"
#include "schema/database.h"
#include "tools/cli/verb.h"
#include "tools/source/source_lines.h"

static bool fail_read_only(struct reason *why) {
    return fail(why, "it is not a query, and recordings are read-only");
}

/* An open recording shows its tables as views, so SQLite would give that as its reason. */
static bool fail_to_prepare(sqlite3 *database, struct reason *why) {
    return text_starts_with(sqlite3_errmsg(database), "cannot modify ")
               ? fail_read_only(why)
               : database_fail(database, why);
}

static bool prepare(sqlite3 *database, const char *sql, sqlite3_stmt **statement,
                    struct reason *why) {
    sql = text_skip_byte_order_mark(sql);
    sqlite3_stmt *second = NULL;
    if (sqlite3_prepare_v2(database, sql, -1, statement, &sql) != SQLITE_OK ||
        sqlite3_prepare_v2(database, sql, -1, &second, NULL) != SQLITE_OK)
        return fail_to_prepare(database, why);
    sqlite3_finalize(second);
    if (second)
        return fail(why, "it has more than one statement");
    if (!*statement)
        return fail(why, "it has no statement");
    return (sqlite3_stmt_readonly(*statement) && sqlite3_column_count(*statement)) ||
           fail_read_only(why);
}

static int run(const struct invocation *invocation) {
    const char *sql = invocation->operands[1];
    struct reason why;
    sqlite3 *database = database_open(invocation->operands[0], &why);
    if (!database)
        return verb_refuse(&why);
    struct table result = {0};
    sqlite3_stmt *statement = NULL;
    bool done = source_lines_register(database, &why) && prepare(database, sql, &statement, &why);
    if (done)
        done = table_fill(&result, statement, &why);
    else
        sqlite3_finalize(statement);
    result.exports_all = true;
    if (done)
        print_table(invocation->format, &result, NULL, result.rows);
    else
        reason_format(&why, "cannot run the SQL '%.200s' on %s: %s", sql, invocation->operands[0],
                      why.text);
    table_clear(&result);
    sqlite3_close(database);
    return done ? STATUS_FINE : verb_refuse(&why);
}

const struct verb query_verb = {
    .name = "query",
    .operands = "RECORDING SQL",
    .summary = "run one SQL query",
    .details =
        "Runs a query, read-only. The views are kernel_summary, launch_shapes, local_traffic,\n"
        "call_costs, function_costs, register_sweep, access_costs, call_site_costs,\n"
        "skipped_kernels and run_info.\n"
        "source_line(cubin_key, line_address) gives a site's file and line.",
    .least_operands = 2,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
