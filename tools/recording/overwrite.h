/* The files that not even --force replaces: programs, and the code that they read. */
#pragma once

#include "tools/cli/verb.h"

/* Fails if the file at `path` is executable, holds code, or is named in the command that
 * `invocation` runs. `invocation` may be NULL. A recording or a report page always passes. */
bool overwrite_check(const char *path, const struct invocation *invocation, struct reason *why);
