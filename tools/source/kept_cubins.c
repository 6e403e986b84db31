#include "tools/source/kept_cubins.h"

#include <stdlib.h>
#include <zstd.h>

#include "tools/common/memory.h"

/* The first bounds the recording, and the second the time that compressing takes. */
enum { MAX_KEPT_BYTES = 8 << 20, MAX_COMPRESSED_BYTES = 32 << 20, LEVEL = 1 };

void kept_cubins_weigh(struct cubin_interest *interest, const struct kernel_record *kernel) {
    if (kernel->registers > interest->registers)
        interest->registers = kernel->registers;
    FOR_EACH (function, kernel->functions)
        FOR_EACH (access, function->accesses) {
            interest->sites += access->space != SPACE_GENERIC;
            interest->sites_in_loops += access->space != SPACE_GENERIC && access->loop_depth;
        }
}

void kept_cubins_offer(struct kept_cubins *kept, struct offered_cubin cubin) {
    memory_check(ARRAY_PUSH(kept->offered, cubin));
}

static int compare_interest(const void *left, const void *right) {
    const struct offered_cubin *a = left;
    const struct offered_cubin *b = right;
    const int64_t leads[] = {a->interest.has_lines - b->interest.has_lines,
                             a->interest.sites_in_loops - b->interest.sites_in_loops,
                             a->interest.sites - b->interest.sites,
                             a->interest.registers - b->interest.registers, a->key - b->key};
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (leads[i])
            return leads[i] > 0 ? -1 : 1;
    return 0;
}

/* Returns the bytes that it stored: 0 if they would be more than `room`. */
static size_t put_compressed(const struct offered_cubin *cubin, size_t room, struct store *store) {
    struct bytes image;
    void *buffer = NULL;
    void *frame = memory_need(malloc(room + 1));
    size_t size = fatbin_unpack(&cubin->entry, &image, &buffer, &(struct reason){0})
                      ? ZSTD_compress(frame, room, image.data, image.size, LEVEL)
                      : 0;
    size = ZSTD_isError(size) ? 0 : size;
    if (size)
        store_put_kept_cubin(store, cubin->key, frame, size);
    free(frame);
    free(buffer);
    return size;
}

void kept_cubins_put(struct kept_cubins *kept, struct store *store) {
    size_t room = MAX_KEPT_BYTES;
    size_t work_left = MAX_COMPRESSED_BYTES;
    if (kept->offered.count)
        qsort(kept->offered.items, kept->offered.count, sizeof *kept->offered.items,
              compare_interest);
    FOR_EACH (cubin, kept->offered) {
        struct bytes stored = cubin->entry.stored;
        uint64_t unpacked_bytes = cubin->entry.unpacked_bytes;
        size_t image_bytes = unpacked_bytes > stored.size ? unpacked_bytes : stored.size;
        /* nvcc has often compressed it the same way already. */
        if (ZSTD_getFrameContentSize(stored.data, stored.size) == unpacked_bytes) {
            if (stored.size > room)
                continue;
            store_put_kept_cubin(store, cubin->key, stored.data, stored.size);
            room -= stored.size;
        } else if (image_bytes <= work_left) {
            work_left -= image_bytes;
            room -= put_compressed(cubin, room, store);
        }
    }
}
