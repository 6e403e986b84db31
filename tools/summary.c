#include "tools/summary.h"

#include "schema/database.h"

extern const char prelude_sql[], summary_sql[];

/* Its number must change with summary.sql, so that another release's copy is not used. */
#define KEPT "kept_summary_1"

bool summary_make(const struct recording *recording, bool by_run, struct reason *why) {
    struct table none = {0};
    bool is_kept =
        !by_run && sqlite3_table_column_metadata(recording->database, "main", KEPT, NULL, NULL,
                                                 NULL, NULL, NULL, NULL) == SQLITE_OK;
    bool made = recording_query(
        recording, &none, is_kept ? "CREATE TEMP VIEW summary AS SELECT * FROM " KEPT : summary_sql,
        by_run, why);
    table_clear(&none);
    return made;
}

bool summary_keep(sqlite3 *database, struct reason *why) {
    struct table none = {0};
    bool kept = database_run(database, prelude_sql, why) &&
                table_query(&none, database, summary_sql, false, why) &&
                database_run(database,
                             "DROP TABLE IF EXISTS " KEPT "; CREATE TABLE " KEPT
                             " AS SELECT * FROM summary;"
                             "DROP TABLE summary",
                             why);
    table_clear(&none);
    return kept;
}
