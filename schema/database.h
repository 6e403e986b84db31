/* Recordings as SQLite databases: making one in memory, saving it, and opening one to read. */
#pragma once

#include <sqlite3.h>

#include "base/reason.h"

enum {
    DATABASE_APPLICATION_ID = 0x5350494c, /* "SPIL" */
    DATABASE_VERSION = 1,
};

/* An empty recording in memory. Close it with sqlite3_close. */
sqlite3 *database_create(struct reason *why);

/* Opens a recording so that no statement can change or create a file. `why` names the path. */
sqlite3 *database_open(const char *path, struct reason *why);

/* Makes the recording at `path` readable as the schema `input`, after the same checks. */
bool database_attach(sqlite3 *database, const char *path, struct reason *why);

/* Writes a whole copy in one step. Unless `replace` is set, a name that is taken gets a number.
 * Returns the name used, which the caller frees. */
char *database_save(sqlite3 *database, const char *path, bool replace, struct reason *why);

/* Runs statements that return nothing. */
bool database_run(sqlite3 *database, const char *script, struct reason *why);

/* Puts SQLite's last error in `why`, and returns false. */
bool database_fail(sqlite3 *database, struct reason *why);
