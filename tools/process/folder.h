/* The tool's own working folders, which hold only files. */
#pragma once

#include "base/reason.h"

/* Makes a new one in the folder of the file `beside`. Returns its absolute path, for the caller to
 * free. */
char *folder_create(const char *beside, struct reason *why);

/* Gives each file that is not hidden to `visit`, in the order of their numbers, until one fails. */
bool folder_visit(const char *folder, bool (*visit)(const char *path, void *state), void *state);

void folder_empty(const char *folder);
