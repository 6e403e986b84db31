/* Output files: their names, and writing them whole without replacing anyone else's. */
#pragma once

#include <stddef.h>

#include "base/reason.h"

/* This process's rank under MPI, torchrun or Slurm, or -1. */
long files_rank(void);

/* Expands %h (host), %p (pid), %r (rank, or 0) and %%. The caller frees the result. */
char *files_expand(const char *pattern, struct reason *why);

/* `path` as seen from any working directory. The caller frees it. */
char *files_absolute(const char *path, struct reason *why);

/* A whole regular file of up to 1 GiB, with a NUL after it. The caller frees it. */
char *files_read(const char *path, size_t *size, struct reason *why);

/* Whether both paths lead to one file that exists, through links of either kind. */
bool files_are_same(const char *path, const char *other_path);

/* Puts `bytes` at `path` in one step: a reader sees the old file or the new, never a part, also
 * after a crash of the machine. */
bool files_replace(const char *path, const void *bytes, size_t size, struct reason *why);

/* The same, but if `path` is taken it uses NAME-1.db, NAME-2.db and so on.
 * Returns the name used, which the caller frees. */
char *files_create(const char *path, const void *bytes, size_t size, struct reason *why);
