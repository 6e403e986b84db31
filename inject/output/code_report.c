#include "inject/output/code_report.h"

#include <stdlib.h>
#include <zstd.h>

#include "base/clock.h"
#include "inject/state/held_cubins.h"
#include "inject/state/root.h"
#include "inject/state/shapes.h"

/* Every save writes all of these bytes again, and what is kept cannot be taken back. So the kernels
 * that hold little time get only the first part of the room. */
enum { MAX_KEPT_BYTES = 4 << 20, MINOR_KEPT_BYTES = 512 << 10, SMALL_IMAGE_BYTES = 256 << 10 };

/* Code shrinks by about this much, so the hopeless need not be compressed to find out. */
enum { BEST_RATIO = 8, LEVEL = 1 };

#define MAJOR_SHARE 0.01
#define MAJOR_NS MILLISECOND

struct kept_cubin {
    int64_t key;
    void *frame;
    size_t bytes;
    int stored_in;
};

static ARRAY(struct kept_cubin) kept;
static size_t kept_bytes;

static double time_of(const struct kernel *kernel) {
    const struct shape *other = kernel->other_shapes;
    double ns = other && shapes_time_so_far_ns(other) > 0 ? shapes_time_so_far_ns(other) : 0;
    for (const struct shape *shape = kernel->shapes; shape; shape = shape->next)
        ns += shape != other && shapes_time_so_far_ns(shape) > 0 ? shapes_time_so_far_ns(shape) : 0;
    return ns;
}

static bool was_launched(const struct kernel *kernel) {
    for (const struct shape *shape = kernel->shapes; shape; shape = shape->next)
        if (shapes_launches_outside_graphs(shape) || shape->launches.in_graphs ||
            shape->times.traced_in_graphs)
            return true;
    return kernel->other_shapes != NULL;
}

/* How many bytes a kernel's cubin may add to the recording. */
static size_t room_for(const struct kernel *kernel, const struct held_cubin *held, bool is_major) {
    bool is_of_interest =
        held->has_lines || kernel->code->may_use_local > 0 || kernel->code->may_call > 0;
    if (!kernel->is_selected || (!is_of_interest && held->image_bytes > SMALL_IMAGE_BYTES))
        return 0;
    size_t limit = is_of_interest && is_major ? MAX_KEPT_BYTES : MINOR_KEPT_BYTES;
    return limit > kept_bytes ? limit - kept_bytes : 0;
}

struct candidate {
    const struct kernel *kernel;
    double ns;
};

static int compare_times(const void *left, const void *right) {
    double lead = ((const struct candidate *)left)->ns - ((const struct candidate *)right)->ns;
    return (lead < 0) - (lead > 0);
}

static bool is_kept(int64_t key) {
    FOR_EACH (cubin, kept)
        if (cubin->key == key)
            return true;
    return false;
}

/* False if it does not fit, or without memory. */
static bool compress(struct held_cubin *held, size_t room) {
    size_t capacity = ZSTD_compressBound(held->image_bytes);
    void *buffer = malloc(capacity);
    size_t bytes =
        buffer ? ZSTD_compress(buffer, capacity, held->image, held->image_bytes, LEVEL) : 0;
    held->compressed_bytes = bytes = ZSTD_isError(bytes) ? 0 : bytes;
    void *frame = bytes && bytes <= room ? malloc(bytes) : NULL;
    bool is_added = frame && ARRAY_PUSH(kept, (struct kept_cubin){held->key, frame, bytes, 0});
    if (is_added) {
        memcpy(frame, buffer, bytes);
        kept_bytes += bytes;
    } else {
        free(frame);
    }
    free(buffer);
    return is_added;
}

/* The root lock is not held over the compressing. */
static void consider(const struct kernel *kernel, bool is_major) {
    root_lock();
    struct held_cubin *held = held_cubins_find(kernel->code->cubin_key);
    size_t room = held ? room_for(kernel, held, is_major) : 0;
    bool may_fit = room && held->compressed_bytes <= room && held->image_bytes / BEST_RATIO <= room;
    if (may_fit)
        held->is_pinned = true;
    root_unlock();
    if (!may_fit)
        return;
    bool is_done = is_kept(held->key) || compress(held, room);
    root_lock();
    held->is_pinned = false;
    if (is_done)
        held_cubins_drop(held);
    root_unlock();
}

/* The kernels with the most time come first. */
static void choose(void) {
    ARRAY(struct candidate) candidates = {0};
    double all_ns = 0;
    root_lock();
    FOR_EACH_KERNEL (kernel) {
        struct candidate candidate = {kernel, time_of(kernel)};
        all_ns += candidate.ns;
        /* Without memory, it is left for the next save. */
        if (held_cubins_find(kernel->code->cubin_key) && was_launched(kernel))
            (void)ARRAY_PUSH(candidates, candidate);
    }
    root_unlock();
    if (candidates.count)
        qsort(candidates.items, candidates.count, sizeof *candidates.items, compare_times);
    FOR_EACH (candidate, candidates)
        consider(candidate->kernel,
                 candidate->ns >= MAJOR_NS && candidate->ns >= MAJOR_SHARE * all_ns);
    free(candidates.items);
}

bool code_report_put(struct store *store, int store_number) {
    bool has_put = false;
    choose();
    FOR_EACH (cubin, kept) {
        if (cubin->stored_in == store_number)
            continue;
        store_put_kept_cubin(store, cubin->key, cubin->frame, cubin->bytes);
        cubin->stored_in = store_number;
        has_put = true;
    }
    return has_put;
}
