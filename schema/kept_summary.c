#include "schema/kept_summary.h"

extern const char prelude_sql[], summary_sql[];

bool kept_summary_is_current(sqlite3 *database) {
    return database_is_as_saved(database) &&
           format_is_stored(database, "main", KEPT_SUMMARY, "slowest_rank");
}

bool kept_summary_drop(sqlite3 *database, struct reason *why) {
    return database_run(database, "DROP TABLE IF EXISTS " KEPT_SUMMARY, why);
}

bool kept_summary_add(sqlite3 *database, struct reason *why) {
    return database_run(database, prelude_sql, why) && database_run(database, summary_sql, why) &&
           database_run(database,
                        "CREATE TABLE " KEPT_SUMMARY " AS SELECT * FROM summary;"
                        "DROP TABLE summary",
                        why);
}
