/* Joins recordings. */
#pragma once

#include "schema/database.h"

enum merge_mode {
    MERGE_RUNS,  /* Add its runs, kept apart. A run that is there already is left out. */
    MERGE_RERUN, /* Add its measurements to the run that it repeats. */
};

/* Adds the recording at `path`, of this or an older format, to `database`, which comes from
 * database_create and is unchanged on failure. */
bool merge_file(sqlite3 *database, const char *path, enum merge_mode mode, struct reason *why);
