/* Checks and saves the file that a verb writes. An existing file is replaced only with --force,
 * and one that holds code never is. */
#pragma once

#include <sqlite3.h>

#include "tools/cli/verb.h"

struct output {
    char *path;
    bool may_replace;
};

/* Checks, before any work is done, that `path` may be written. It creates nothing. Free
 * `output->path` afterwards, also after a failure. */
bool output_claim(struct output *output, const struct invocation *invocation, const char *path,
                  struct reason *why);

/* Writes `database` with a fresh summary, and may be called again. If a file that may not be
 * replaced has taken the name since the claim, the name gets a number, and `output->path`
 * changes. */
bool output_save(struct output *output, sqlite3 *database, struct reason *why);
