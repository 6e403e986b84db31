#include "schema/merge.h"

#include "base/containers.h"

extern const char merge_code_sql[], merge_runs_sql[], merge_rerun_sql[], merge_counts_sql[];

bool merge_file(sqlite3 *database, const char *path, enum merge_mode mode, struct reason *why) {
    if (!database_attach(database, path, why))
        return false;
    const char *steps[] = {"BEGIN", merge_code_sql,
                           mode == MERGE_RUNS ? merge_runs_sql : merge_rerun_sql, merge_counts_sql,
                           "COMMIT"};
    bool merged = true;
    for (size_t i = 0; merged && i < COUNT_OF(steps); i++)
        merged = database_run(database, steps[i], why);
    if (!merged) {
        reason_format(why, "cannot merge %s: %s", path, why->text);
        sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    }
    sqlite3_exec(database, "DETACH input", NULL, NULL, NULL);
    return merged;
}
