#include "inject/replay/comparer.h"

#include <stdlib.h>

#include "inject/replay/stopwatch.h"

extern const char compare_pages_ptx[];

enum { BLOCK_THREADS = 256, MOST_BLOCKS = 2048, WORD_BYTES = 8, KNOWN_PAGES = 4 };

bool comparer_begin(struct comparer *comparer, struct reason *why) {
    return DRIVER_TRY(why, cuMemsetD8Async, comparer->marks, 0, comparer->pages,
                      comparer->queue->stream);
}

bool comparer_add(struct comparer *comparer, CUdeviceptr first, CUdeviceptr second, size_t bytes,
                  size_t first_page, struct reason *why) {
    size_t word_bytes = (first | second) % WORD_BYTES ? 0 : bytes - bytes % WORD_BYTES;
    size_t blocks = 1 + bytes / WORD_BYTES / BLOCK_THREADS;
    CUdeviceptr marks = comparer->marks + first_page;
    CUlaunchConfig config = {.gridDimX = blocks < MOST_BLOCKS ? (unsigned)blocks : MOST_BLOCKS,
                             .gridDimY = 1,
                             .gridDimZ = 1,
                             .blockDimX = BLOCK_THREADS,
                             .blockDimY = 1,
                             .blockDimZ = 1,
                             .hStream = comparer->queue->stream};
    void *arguments[] = {&first, &second, &word_bytes, &bytes, &marks};
    stopwatch_count_launch();
    return DRIVER_TRY(why, cuLaunchKernelEx, &config, comparer->function, arguments, NULL);
}

bool comparer_finish(struct comparer *comparer, struct reason *why) {
    return DRIVER_TRY(why, cuMemcpyDtoHAsync, comparer->differs, comparer->marks, comparer->pages,
                      comparer->queue->stream) &&
           queue_finish(comparer->queue, why);
}

/* If it missed a difference, a trial's writes would stay in the program's memory. The two buffers
 * differ in the last word of their second page, and in the odd byte that is their fourth. */
static bool check_on_known_bytes(struct comparer *comparer, struct reason *why) {
    static const uint8_t expected[KNOWN_PAGES] = {0, 1, 0, 1};
    const size_t page = PAGE_BYTES;
    CUstream stream = comparer->queue->stream;
    CUdeviceptr first = 0;
    if (!DRIVER_TRY(why, cuMemAlloc, &first, page * KNOWN_PAGES * 2))
        return false;
    bool compared =
        DRIVER_TRY(why, cuMemsetD8Async, first, 7, page * KNOWN_PAGES * 2, stream) &&
        DRIVER_TRY(why, cuMemsetD8Async, first + 2 * page - 1, 6, 1, stream) &&
        DRIVER_TRY(why, cuMemsetD8Async, first + 3 * page, 6, 1, stream) &&
        comparer_begin(comparer, why) &&
        comparer_add(comparer, first, first + page * KNOWN_PAGES, 3 * page + 1, 0, why) &&
        comparer_finish(comparer, why);
    root_api()->cuMemFree(first);
    return compared && (memcmp(comparer->differs, expected, sizeof expected) == 0 ||
                        fail(why, "comparing memory does not work on this GPU"));
}

bool comparer_open(struct comparer *comparer, const struct queue *queue, size_t pages,
                   struct reason *why) {
    *comparer = (struct comparer){.queue = queue, .pages = pages + KNOWN_PAGES};
    comparer->differs = calloc(1, comparer->pages);
    return (comparer->differs || fail_memory(why)) &&
           DRIVER_TRY(why, cuModuleLoadData, &comparer->module, compare_pages_ptx) &&
           DRIVER_TRY(why, cuModuleGetFunction, &comparer->function, comparer->module,
                      "spillscope_compare_pages") &&
           DRIVER_TRY(why, cuMemAlloc, &comparer->marks, comparer->pages) &&
           check_on_known_bytes(comparer, why);
}

void comparer_close(struct comparer *comparer) {
    if (comparer->marks)
        root_api()->cuMemFree(comparer->marks);
    if (comparer->module)
        root_api()->cuModuleUnload(comparer->module);
    free(comparer->differs);
    *comparer = (struct comparer){0};
}
