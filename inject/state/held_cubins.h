/* Copies of loaded cubins, held until the writer knows which of them belong in the recording. CUPTI
 * shows a cubin only while it loads, and compressing it then would double the time of reading it.
 * The copies have a fixed total; past that, those least likely to be wanted go. */
#pragma once

#include "collectors/cubin/cubin.h"

struct held_cubin {
    /* Constant. */
    int64_t key;
    size_t image_bytes;
    bool has_lines;

    /* Under the root lock. */
    int loads;      /* The modules that have it now. */
    bool is_used;   /* One of its kernels has been seen, so it outlasts its modules. */
    bool is_pinned; /* The writer is reading it, so it stays. */

    size_t compressed_bytes; /* The writer's. 0 until it has tried. */
    UT_hash_handle hh;
    uint8_t image[];
};

/* Copies `image`, which `cubin` was read from, if there is room and memory. Takes the root lock. */
void held_cubins_load(const struct cubin *cubin, struct bytes image);

/* The rest need the root lock. */

void held_cubins_unload(const struct cubin *cubin);

/* NULL if it is not held. Unless it is pinned, it may be freed once the lock is released. */
struct held_cubin *held_cubins_find(int64_t cubin_key);

void held_cubins_drop(struct held_cubin *held);
