/* The file that a verb writes. An existing one is replaced only with --force, and code never. */
#pragma once

#include <sqlite3.h>

#include "tools/cli/verb.h"

struct output {
    char *path;
    bool may_replace;
};

/* Refuses at once what could not be written later. Free `path` afterwards, also after a failure. */
bool output_claim(struct output *output, const struct invocation *invocation, const char *path,
                  struct reason *why);

/* If the name has been taken since the claim by a file that may not be replaced, the output gets a
 * number, and `path` changes. */
bool output_save(struct output *output, sqlite3 *database, struct reason *why);
