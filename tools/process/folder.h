/* The tool's own working folders, which hold only files. */
#pragma once

#include "base/reason.h"

/* Makes a new one in the folder of the file `beside`. Returns its absolute path, for the caller to
 * free. */
char *folder_create(const char *beside, struct reason *why);

/* Gives the path of each file that is not hidden to `visit`, until that returns false. They come
 * by name, with numbers in names compared as numbers. */
bool folder_visit(const char *folder, bool (*visit)(const char *path, void *state), void *state);

/* Removes its files, hidden ones too, and keeps the folder. */
void folder_empty(const char *folder);
