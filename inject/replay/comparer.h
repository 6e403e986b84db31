/* Compares buffers on the GPU, and says in which pages they differ. */
#pragma once

#include "inject/replay/queue.h"

enum { PAGE_BYTES = 4096 };

struct comparer {
    const struct queue *queue;
    CUmodule module;
    CUfunction function;
    CUdeviceptr marks;
    size_t pages;
    uint8_t *differs; /* For each page, after comparer_finish. */
};

static inline size_t comparer_pages_in(size_t bytes) {
    return (bytes + PAGE_BYTES - 1) / PAGE_BYTES;
}

/* Makes room for so many pages, and proves on known bytes that comparing works. Call comparer_close
 * afterwards, also after a failure. */
bool comparer_open(struct comparer *comparer, const struct queue *queue, size_t pages,
                   struct reason *why);
void comparer_close(struct comparer *comparer);

/* A comparison is one begin, any number of pairs of buffers, and one finish, which waits. */
bool comparer_begin(struct comparer *comparer, struct reason *why);
bool comparer_add(struct comparer *comparer, CUdeviceptr first, CUdeviceptr second, size_t bytes,
                  size_t first_page, struct reason *why);
bool comparer_finish(struct comparer *comparer, struct reason *why);
