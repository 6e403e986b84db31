/* `spillscope report`: ranks the kernels of a recording. `record` and `inspect` end by printing
 * the same report. */
#pragma once

#include "tools/recording/recording.h"

/* Prints the kernels, ranked, and a sweep if the recording holds one. With `by_run`, runs and
 * devices are not taken together. */
bool report_print(const struct recording *recording, bool by_run, struct reason *why);

/* The same for a database that a verb has just made, unless --quiet was given. Closes it.
 * `path` is where it was saved, or NULL. */
bool report_print_new(const struct invocation *invocation, sqlite3 *database, const char *path,
                      struct reason *why);
