#include "inject/replay/snapshot.h"

#include <stdlib.h>
#include <unistd.h>

#include "inject/replay/comparer.h"

/* Memory is handled in pieces, since some programs take the whole GPU in one allocation, and a
 * kernel writes little of it. */
enum { PIECE_BYTES = 32 << 20 };

/* A variant needs local memory, and the counters need room too. */
enum { SPARE_GPU_FRACTION = 16 };

/* One of the two is set, or neither. */
struct copy {
    CUdeviceptr on_gpu;
    void *on_host;
};

struct piece {
    CUdeviceptr live;
    size_t bytes, first_page;
    struct copy before;
    struct copy expected; /* Only if the shipped kernel changes the piece. */
    bool has_changed;
};

struct snapshot {
    const struct queue *queue;
    ARRAY(struct piece) pieces;
    struct comparer comparer;
    uint8_t *is_unrepeatable; /* For each page. */
    CUdeviceptr staging;      /* Where a copy on the host is brought to be compared. */
    size_t gpu_room, host_room;
};

static bool exists(struct copy copy) {
    return copy.on_gpu || copy.on_host;
}

static bool save(struct snapshot *snapshot, const struct piece *piece, struct copy *copy,
                 struct reason *why) {
    CUstream stream = snapshot->queue->stream;
    if (piece->bytes <= snapshot->gpu_room &&
        root_api()->cuMemAlloc(&copy->on_gpu, piece->bytes) == CUDA_SUCCESS) {
        snapshot->gpu_room -= piece->bytes;
        return DRIVER_TRY(why, cuMemcpyDtoDAsync, copy->on_gpu, piece->live, piece->bytes, stream);
    }
    *copy = (struct copy){0, piece->bytes <= snapshot->host_room ? malloc(piece->bytes) : NULL};
    if (!copy->on_host)
        return fail_as(why, REASON_SNAPSHOT_TOO_LARGE);
    snapshot->host_room -= piece->bytes;
    return DRIVER_TRY(why, cuMemcpyDtoHAsync, copy->on_host, piece->live, piece->bytes, stream);
}

static bool write_to(const struct snapshot *snapshot, CUdeviceptr address, struct copy copy,
                     size_t bytes, struct reason *why) {
    CUstream stream = snapshot->queue->stream;
    return copy.on_gpu ? DRIVER_TRY(why, cuMemcpyDtoDAsync, address, copy.on_gpu, bytes, stream)
                       : DRIVER_TRY(why, cuMemcpyHtoDAsync, address, copy.on_host, bytes, stream);
}

static bool cut_into_pieces(struct snapshot *snapshot, const struct allocation_list *memory,
                            size_t *pages, struct reason *why) {
    FOR_EACH (allocation, memory->all) {
        for (size_t at = 0; at < allocation->bytes; at += PIECE_BYTES) {
            size_t rest = allocation->bytes - at;
            struct piece piece = {.live = allocation->address + at,
                                  .bytes = rest < PIECE_BYTES ? rest : PIECE_BYTES,
                                  .first_page = *pages};
            if (!ARRAY_PUSH(snapshot->pieces, piece))
                return fail_memory(why);
            *pages += comparer_pages_in(piece.bytes);
        }
    }
    snapshot->is_unrepeatable = calloc(1, *pages + 1);
    return snapshot->is_unrepeatable || fail_memory(why);
}

/* The host gives half of its memory at most: taking more could get the program killed. */
static bool find_room(struct snapshot *snapshot, struct reason *why) {
    size_t free_bytes = 0;
    size_t total_bytes = 0;
    if (!DRIVER_TRY(why, cuMemAlloc, &snapshot->staging, PIECE_BYTES) ||
        !DRIVER_TRY(why, cuMemGetInfo, &free_bytes, &total_bytes))
        return false;
    size_t spare_bytes = total_bytes / SPARE_GPU_FRACTION;
    snapshot->gpu_room = free_bytes > spare_bytes ? free_bytes - spare_bytes : 0;
    snapshot->host_room = (size_t)sysconf(_SC_PHYS_PAGES) / 2 * (size_t)sysconf(_SC_PAGESIZE);
    return true;
}

struct snapshot *snapshot_take(const struct queue *queue, const struct allocation_list *memory,
                               struct reason *why) {
    struct snapshot *snapshot = calloc(1, sizeof *snapshot);
    size_t pages = 0;
    if (!snapshot) {
        reason_set(why, REASON_OUT_OF_MEMORY);
        return NULL;
    }
    snapshot->queue = queue;
    bool taken = cut_into_pieces(snapshot, memory, &pages, why) &&
                 comparer_open(&snapshot->comparer, queue, pages, why) && find_room(snapshot, why);
    FOR_EACH (piece, snapshot->pieces)
        taken = taken && save(snapshot, piece, &piece->before, why);
    if (taken && queue_finish(queue, why))
        return snapshot;
    snapshot_free(snapshot);
    return NULL;
}

static void release(struct copy copy) {
    if (copy.on_gpu)
        root_api()->cuMemFree(copy.on_gpu);
    free(copy.on_host);
}

void snapshot_free(struct snapshot *snapshot) {
    if (!snapshot)
        return;
    queue_finish(snapshot->queue, &(struct reason){0}); /* After a failure, copies may be queued. */
    FOR_EACH (piece, snapshot->pieces) {
        release(piece->before);
        release(piece->expected);
    }
    release((struct copy){.on_gpu = snapshot->staging});
    comparer_close(&snapshot->comparer);
    free(snapshot->pieces.items);
    free(snapshot->is_unrepeatable);
    free(snapshot);
}

static bool differs(const struct snapshot *snapshot, const struct piece *piece) {
    return memchr(snapshot->comparer.differs + piece->first_page, 1,
                  comparer_pages_in(piece->bytes));
}

enum reference { AS_BEFORE, AS_EXPECTED };

static bool compare_all(struct snapshot *snapshot, enum reference reference, struct reason *why) {
    bool done = comparer_begin(&snapshot->comparer, why);
    FOR_EACH (piece, snapshot->pieces) {
        struct copy copy =
            reference == AS_EXPECTED && exists(piece->expected) ? piece->expected : piece->before;
        done = done &&
               (copy.on_gpu || write_to(snapshot, snapshot->staging, copy, piece->bytes, why)) &&
               comparer_add(&snapshot->comparer, piece->live,
                            copy.on_gpu ? copy.on_gpu : snapshot->staging, piece->bytes,
                            piece->first_page, why);
    }
    if (!done || !comparer_finish(&snapshot->comparer, why))
        return false;
    FOR_EACH (piece, snapshot->pieces)
        piece->has_changed |= differs(snapshot, piece);
    return true;
}

bool snapshot_note_expected(struct snapshot *snapshot, struct reason *why) {
    bool done = compare_all(snapshot, AS_BEFORE, why);
    FOR_EACH (piece, snapshot->pieces)
        done = done && (!piece->has_changed || save(snapshot, piece, &piece->expected, why));
    return done && queue_finish(snapshot->queue, why);
}

static size_t page_count(const struct snapshot *snapshot) {
    const struct piece *last =
        snapshot->pieces.count ? &snapshot->pieces.items[snapshot->pieces.count - 1] : NULL;
    return last ? last->first_page + comparer_pages_in(last->bytes) : 0;
}

bool snapshot_note_repetition(struct snapshot *snapshot, struct reason *why) {
    if (!compare_all(snapshot, AS_EXPECTED, why))
        return false;
    for (size_t page = 0, pages = page_count(snapshot); page < pages; page++)
        snapshot->is_unrepeatable[page] |= snapshot->comparer.differs[page];
    return true;
}

bool snapshot_compare(struct snapshot *snapshot, enum comparison *comparison, struct reason *why) {
    if (!compare_all(snapshot, AS_EXPECTED, why))
        return false;
    size_t pages = page_count(snapshot);
    *comparison = memchr(snapshot->is_unrepeatable, 1, pages) ? COMPARISON_UNREPEATABLE
                                                              : COMPARISON_IDENTICAL;
    for (size_t page = 0; page < pages; page++)
        if (snapshot->comparer.differs[page] && !snapshot->is_unrepeatable[page])
            *comparison = COMPARISON_DIFFERENT;
    return true;
}

bool snapshot_restore(struct snapshot *snapshot, struct reason *why) {
    FOR_EACH (piece, snapshot->pieces)
        if (piece->has_changed &&
            !write_to(snapshot, piece->live, piece->before, piece->bytes, why))
            return false;
    return true;
}

/* A timed launch is not compared, and may have written a piece that no other did. So it can take a
 * second round. */
bool snapshot_put_back(struct snapshot *snapshot, struct reason *why) {
    for (int round = 0; round < 2; round++) {
        if (!snapshot_restore(snapshot, why) || !compare_all(snapshot, AS_BEFORE, why))
            return false;
        if (!memchr(snapshot->comparer.differs, 1, page_count(snapshot)))
            return true;
    }
    return fail_as(why, REASON_MEMORY_KEEPS_CHANGING);
}
