/* Writes a new text by copying an old one from its start to its end, with changes on the way. */
#pragma once

#include <stdio.h>

#include "tools/ptx/ptx_token.h"

struct ptx_writer {
    FILE *out;
    const char *copied; /* The old text is dealt with up to here. */
    char *text;
    size_t size;
};

/* The writer must not move until it is closed. */
void ptx_writer_open(struct ptx_writer *writer, const char *old_text);

/* Copies the old text up to `end`. */
void ptx_copy(struct ptx_writer *writer, const char *end);

/* Copies up to `start`, and passes over the old text from there to `end`. Returns the stream, for
 * whatever is to stand in its place. */
FILE *ptx_cut(struct ptx_writer *writer, const char *start, const char *end);
FILE *ptx_cut_token(struct ptx_writer *writer, struct ptx_token token);

/* Returns the new text, which the caller frees. */
char *ptx_writer_close(struct ptx_writer *writer);

/* Copies the rest of the old text, frees it, and puts the new one in its place. */
void ptx_writer_replace(struct ptx_writer *writer, char **old_text);
