/* A recording opened for the verbs that read one. */
#pragma once

#include "tools/cli/verb.h"

enum { USUAL_ROWS = 20 };

struct recording {
    sqlite3 *database;
    const char *path;
    enum format format;
    size_t rows;     /* How many of a long table to show. */
    bool is_unsaved; /* `path` is then what it was made from. */
};

/* Opens the invocation's first operand, with the definitions of prelude.sql. If a second is
 * given, it is a kernel's name or id, and the table `chosen` holds the keys that it matches;
 * otherwise all. After a success, call recording_close. */
bool recording_open(struct recording *recording, const struct invocation *invocation,
                    struct reason *why);

/* The same for a database that is open already. The recording takes it, and closes it on
 * failure. A NULL `database` fails and leaves `why` as it is. `kernel` may be NULL. */
bool recording_adopt(struct recording *recording, sqlite3 *database, const char *path,
                     const char *kernel, struct reason *why);

/* Takes the format and --all from the invocation. */
void recording_follow(struct recording *recording, const struct invocation *invocation);

void recording_close(struct recording *recording);

/* As table_query, with the path in the reason. */
bool recording_query(const struct recording *recording, struct table *table, const char *sql,
                     int64_t parameter, struct reason *why);

/* Says on standard error what `inspect` skipped when it made the recording. */
bool recording_warn_of_skipped(const struct recording *recording, struct reason *why);

/* Prints a table whose column _label stands for its column `kernel`, and says what it left out. */
void recording_print_kernels(const struct recording *recording, const struct table *table,
                             const struct column *columns);
