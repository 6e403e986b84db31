/* Texts that must last as long as the process: why a figure is missing, and warnings. Equal texts
 * share one copy. Any thread may call, with any lock. */
#pragma once

#include <stddef.h>

#include "base/reason.h"

/* Never NULL: without memory, it explains that instead. */
const struct explanation *notes_keep(const struct reason *why);

/* For any other text. NULL without memory. */
const char *notes_copy(const char *text);

/* Prints a warning, unless it has been printed before, and keeps it for the recording. */
void notes_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for what only a reader of the report needs: it is not printed. */
void notes_remark(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The warnings and remarks in order, then NULL. */
const char *notes_warning(size_t position);
