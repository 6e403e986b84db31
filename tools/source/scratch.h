/* A folder for the files that the toolkit's programs read and write. */
#pragma once

#include "base/reason.h"

/* Makes one under TMPDIR, and returns its path. NULL on failure. */
char *scratch_create(struct reason *why);

/* Removes it with its files, and frees the path, which may be NULL. If a signal came while a
 * program ran in it, the tool now ends by that signal. */
void scratch_remove(char *folder);
