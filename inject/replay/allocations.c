#include "inject/replay/allocations.h"

#include <stdlib.h>

#include "inject/state/root.h"

struct entry {
    struct allocation allocation;
    uint64_t number; /* In the order in which they were made. */
    UT_hash_handle hh;
};

/* Under the root lock. */
static struct entry *entries;
static uint64_t last_number;

static atomic_bool has_lost_one, has_shared;

static void drop(struct entry *entry) {
    HASH_DEL(entries, entry);
    free(entry);
}

static struct entry *find(CUdeviceptr address) {
    struct entry *entry = NULL;
    HASH_FIND(hh, entries, &address, sizeof address, entry);
    return entry;
}

void allocations_add(struct allocation allocation) {
    struct entry *entry = malloc(sizeof *entry);
    root_lock();
    struct entry *stale = find(allocation.address);
    if (stale)
        drop(stale);
    if (entry) {
        *entry = (struct entry){.allocation = allocation, .number = ++last_number};
        HASH_ADD(hh, entries, allocation.address, sizeof allocation.address, entry);
    }
    if (!entry || !HASH_ADDED(entry)) {
        has_lost_one = true;
        free(entry);
    }
    root_unlock();
}

uint64_t allocations_mark(void) {
    root_lock();
    uint64_t mark = last_number;
    root_unlock();
    return mark;
}

void allocations_remove(CUdeviceptr address, uint64_t mark) {
    root_lock();
    struct entry *entry = find(address);
    if (entry && entry->number <= mark)
        drop(entry);
    root_unlock();
}

void allocations_remove_range(CUdeviceptr address, size_t bytes, uint64_t mark) {
    root_lock();
    for (struct entry *entry = entries, *next = NULL; entry; entry = next) {
        next = entry->hh.next;
        if (entry->allocation.address - address < bytes && entry->number <= mark)
            drop(entry);
    }
    root_unlock();
}

/* Registered host memory, pools and mappings can outlast the context. Before they are saved, the
 * driver is asked whether they still exist. */
void allocations_end_context(CUcontext context) {
    root_lock();
    for (struct entry *entry = entries, *next = NULL; entry; entry = next) {
        enum allocation_kind kind = entry->allocation.kind;
        next = entry->hh.next;
        if (entry->allocation.context == context && kind != ALLOCATION_POOLED &&
            kind != ALLOCATION_MAPPED && kind != ALLOCATION_PINNED)
            drop(entry);
    }
    root_unlock();
}

void allocations_note_sharing(void) {
    has_shared = true;
}

bool allocations_list(struct allocation_list *list, struct reason *why) {
    bool is_whole = !has_lost_one;
    root_lock();
    for (const struct entry *entry = entries; is_whole && entry; entry = entry->hh.next)
        is_whole = ARRAY_PUSH(list->all, entry->allocation);
    root_unlock();
    return (is_whole || fail_memory(why)) && (!has_shared || fail_as(why, REASON_SHARED_MEMORY));
}
