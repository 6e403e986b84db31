/* The file that a verb writes. An existing one is replaced only with --force. */
#pragma once

#include <sqlite3.h>

#include "tools/verb.h"

struct output {
    char *path;
    bool may_replace;
};

/* Refuses at once what could not be written later. Free `path` afterwards, also after a failure. */
bool output_claim(struct output *output, const struct invocation *invocation, const char *path,
                  struct reason *why);

/* Whether it is the file at `path`, which not even --force may turn into something else. */
bool output_is(const struct output *output, const char *path);

/* If the name has been taken since the claim, the file gets a number, and `path` changes. */
bool output_save(struct output *output, sqlite3 *database, struct reason *why);
