/* What an earlier recording of the same program already holds, so that a rerun adds the rest. */
#pragma once

#include "base/reason.h"
#include "schema/records.h"

struct past_shape {
    int64_t kernel_key;
    struct dimensions dimensions;
    bool has_counters, sass_pending;
    int64_t alone_ns, instructions;
};

/* Zeroed, it is empty. */
struct history {
    ARRAY(struct past_shape) shapes;
};

/* Adds the shapes of the recording at `path`. Free `shapes.items` afterwards, also after a
 * failure. */
bool history_read(struct history *history, const char *path, struct reason *why);

/* NULL if the earlier recording had no such shape. */
const struct past_shape *history_find(const struct history *history, int64_t kernel_key,
                                      const struct dimensions *dimensions);
