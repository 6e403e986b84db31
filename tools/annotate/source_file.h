/* Finds and reads a source file that a line table names, and tells whether it is what was built. */
#pragma once

#include "base/containers.h"
#include "tools/source/file_stamps.h"

/* From the least to the most like the file that was built. */
enum source_state {
    SOURCE_MISSING,
    SOURCE_CHANGED,    /* It has another size. */
    SOURCE_OTHER_TIME, /* It has the same size. */
    SOURCE_UNCHECKED,  /* The line table has no size or time. */
    SOURCE_SAME,
};

struct source_file {
    enum source_state state;
    char *path; /* Where it was found, or NULL. */
    char *text;
    ARRAY(const char *) lines; /* Into `text`, without their ends. */
};

/* Looks in `folders`, a list that ends with NULL, and at `built_path`, and takes the likest.
 * Release the result with source_file_clear. */
struct source_file source_file_read(const char *built_path, struct file_stamp stamp,
                                    const char *const *folders);

void source_file_clear(struct source_file *file);
