/* Sentences that outlive their cause: the reasons stored for a missing figure, and warnings. */
#pragma once

#include <stddef.h>

/* A copy that lives as long as the process. Equal texts share one. Never NULL. */
const char *notes_keep(const char *text);

/* The same for a text that is no reason: NULL without memory. */
const char *notes_copy(const char *text);

/* Prints a warning, unless it has been printed before, and keeps it for the recording. */
void notes_warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The same for what only a reader of the report needs: it is not printed. */
void notes_remark(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* The warnings and remarks in order, then NULL. */
const char *notes_warning(size_t position);
