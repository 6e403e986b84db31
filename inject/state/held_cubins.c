#include "inject/state/held_cubins.h"

#include <stdlib.h>

#include "base/names.h"
#include "inject/state/root.h"

/* The count bounds the search for one to drop. */
enum { MAX_HELD_BYTES = 32 << 20, MAX_IMAGE_BYTES = 24 << 20, MAX_HELD = 1024 };

static struct held_cubin *held_cubins;
static size_t held_bytes; /* With those that are being copied. */

static int64_t key_of(const struct cubin *cubin) {
    return names_cubin_key(cubin_checksum(cubin));
}

struct held_cubin *held_cubins_find(int64_t cubin_key) {
    assert(root_is_locked());
    struct held_cubin *held = NULL;
    HASH_FIND(hh, held_cubins, &cubin_key, sizeof cubin_key, held);
    return held;
}

void held_cubins_drop(struct held_cubin *held) {
    assert(root_is_locked() && held_cubins);
    if (held == held_cubins && held->hh.prev) /* The static analyser cannot tell otherwise. */
        __builtin_unreachable();
    HASH_DEL(held_cubins, held);
    held_bytes -= held->image_bytes;
    free(held);
}

/* Code that is still loaded can still take time. Code with lines is the user's own, where a
 * vendor's library has none. Of the rest, the small are the likeliest to fit a recording. */
static int64_t worth_of(const struct held_cubin *held) {
    return (int64_t)(2 * (held->loads > 0) + held->has_lines) * MAX_HELD_BYTES -
           (int64_t)held->image_bytes;
}

/* The least worth holding, if that is worth less than `wanted`. Sums all such in `spare_bytes`. */
static struct held_cubin *find_least(const struct held_cubin *wanted, size_t *spare_bytes) {
    struct held_cubin *least = NULL;
    *spare_bytes = 0;
    for (struct held_cubin *held = held_cubins; held; held = held->hh.next) {
        if (held->is_pinned || worth_of(held) >= worth_of(wanted))
            continue;
        *spare_bytes += held->image_bytes;
        if (!least || worth_of(held) < worth_of(least))
            least = held;
    }
    return least;
}

/* Drops nothing unless that makes enough room. */
static bool reserve(const struct held_cubin *wanted) {
    while (held_bytes + wanted->image_bytes > MAX_HELD_BYTES ||
           HASH_COUNT(held_cubins) >= MAX_HELD) {
        size_t spare_bytes = 0;
        struct held_cubin *least = find_least(wanted, &spare_bytes);
        if (!least || held_bytes - spare_bytes + wanted->image_bytes > MAX_HELD_BYTES)
            return false;
        held_cubins_drop(least);
    }
    held_bytes += wanted->image_bytes;
    return true;
}

static bool load_again(int64_t key) {
    struct held_cubin *held = held_cubins_find(key);
    if (held)
        held->loads++;
    return held != NULL;
}

void held_cubins_load(const struct cubin *cubin, struct bytes image) {
    struct held_cubin wanted = {.key = key_of(cubin),
                                .image_bytes = image.size,
                                .has_lines = cubin_line_table(cubin) != NULL,
                                .loads = 1};
    root_lock();
    bool has_room = !load_again(wanted.key) && image.size <= MAX_IMAGE_BYTES && reserve(&wanted);
    root_unlock();
    if (!has_room)
        return;

    struct held_cubin *held = malloc(sizeof *held + image.size);
    if (held) {
        *held = wanted;
        memcpy(held->image, image.data, image.size);
    }
    root_lock();
    if (held && !load_again(wanted.key)) /* Another thread may have been quicker. */
        HASH_ADD(hh, held_cubins, key, sizeof held->key, held);
    if (!held || !HASH_ADDED(held)) {
        held_bytes -= image.size;
        free(held);
    }
    root_unlock();
}

void held_cubins_unload(const struct cubin *cubin) {
    struct held_cubin *held = held_cubins_find(key_of(cubin));
    if (held && held->loads && --held->loads == 0 && !held->is_used && !held->is_pinned)
        held_cubins_drop(held);
}
