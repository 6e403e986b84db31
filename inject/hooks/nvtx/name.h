/* The name of an NVTX range, from each form that a program can give it in. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { NVTX_NAME_BYTES = 200 };

/* Zeroed, it is the name of a range that has none. */
struct nvtx_name {
    char text[NVTX_NAME_BYTES]; /* A longer name is cut between two characters. */
    bool is_selected;           /* Whether the whole name is that of --nvtx-range. */
};

/* Reads --nvtx-range. Call it once, before those below. */
void nvtx_name_prepare(void);

/* `text` is UTF-8, UTF-16 or UTF-32, for `unit_bytes` of 1, 2 or 4. It ends at a zero or after
 * `most_units`, need not be aligned, and may be NULL. */
struct nvtx_name nvtx_name_read(const void *text, size_t unit_bytes, size_t most_units);

/* A handle that lasts as long as the process. Equal names share one. NULL without memory. */
const void *nvtx_name_register(struct nvtx_name name);

struct nvtx_name nvtx_name_of_handle(const void *handle);
