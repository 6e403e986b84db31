/* Where the files that a compiler named are in the user's repository. */
#pragma once

#include "base/reason.h"

/* The real path of `folder`. With NULL, that of the git repository around the working folder, or
 * else of the working folder. The caller frees it. */
char *repository_root(const char *folder, struct reason *why);

/* `path` from `root`, or NULL if it is outside. A file that is not on this machine was compiled in
 * another checkout, and is found by the longest end of its path. The caller frees the result. */
char *repository_path(const char *root, const char *path);
