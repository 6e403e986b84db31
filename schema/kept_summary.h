/* Ranking the kernels takes the views most of a second for 10,000 of them, so a finished file holds
 * a copy of the result of summary.sql. A file without one is as whole, and only slower to read. */
#pragma once

#include "schema/database.h"

/* Within one format, its number must change with summary.sql and with the views that it reads, so
 * that another release's copy is not used. */
#define KEPT_SUMMARY "kept_summary_2"

/* Whether the database has a copy that can stand for summary.sql. That of an older format came from
 * older views, and that of a file which has been edited may not agree with its tables. */
bool kept_summary_is_current(sqlite3 *database);

bool kept_summary_drop(sqlite3 *database, struct reason *why);

/* Makes the copy, in a database that has none. After a failure it still has none, or a whole
 * one. */
bool kept_summary_add(sqlite3 *database, struct reason *why);
