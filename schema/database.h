/* Recordings as SQLite databases: making one in memory, saving it, and opening one to read. */
#pragma once

#include <stddef.h>

#include "schema/format.h"

enum { DATABASE_APPLICATION_ID = 0x5350494c }; /* "SPIL" */

/* An empty recording in memory. Close it with sqlite3_close. */
sqlite3 *database_create(struct reason *why);

/* Whether the first `size` bytes of a file are those of a recording, of any format. */
bool database_is_recording(const unsigned char *start, size_t size);

/* Opens a recording of this or an older format, so that no statement can change or create a file.
 * Queries get this release's tables and views, and the file's own views cannot be run.
 * `why` names the path. */
sqlite3 *database_open(const char *path, struct reason *why);

/* Attaches the recording at `path` as the schema `input`, and describes it in `source`. Only its
 * header is checked: read no table of it before format_select has accepted that table. */
bool database_attach(sqlite3 *database, const char *path, struct format_source *source,
                     struct reason *why);

/* Whether the database is in memory, or is a file of this format that nothing has changed since
 * database_save wrote it. */
bool database_is_as_saved(sqlite3 *database);

/* Writes a whole copy in one step. Unless `replace` is set, a name that is taken gets a number.
 * Returns the name used, which the caller frees. */
char *database_save(sqlite3 *database, const char *path, bool replace, struct reason *why);

/* Runs statements that return nothing. */
bool database_run(sqlite3 *database, const char *script, struct reason *why);

/* Puts SQLite's last error in `why`, and returns false. */
bool database_fail(sqlite3 *database, struct reason *why);
