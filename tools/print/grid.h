/* Prints columns of text so that they fit the terminal, and leaves nothing out. */
#pragma once

#include <stdbool.h>

#include "base/containers.h"

enum {
    GRID_GUTTER = 2,
    GRID_LEAST_ROOM = 24, /* Text is not squeezed into fewer columns than these. */
};

/* A column, turned into text. */
struct strip {
    const char *name;
    char **texts; /* The title, then each row. */
    size_t width;
    bool is_numeric, is_verdict;
};

struct grid {
    ARRAY(struct strip) strips;
    size_t rows;
};

/* Long texts wrap in their cells. Where that is not enough, the columns that do not fit follow as
 * further tables, each of which starts with what identifies a row. */
void grid_print(const struct grid *grid);

void grid_clear(struct grid *grid);
