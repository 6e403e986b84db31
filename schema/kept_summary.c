#include "schema/kept_summary.h"

#include <stddef.h>

extern const char prelude_sql[], summary_sql[];

bool kept_summary_exists(sqlite3 *database) {
    return sqlite3_table_column_metadata(database, "main", KEPT_SUMMARY, NULL, NULL, NULL, NULL,
                                         NULL, NULL) == SQLITE_OK;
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
