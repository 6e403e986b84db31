/* All the memory that the program has had from the driver and not given back. Any thread may call,
 * without the root lock. */
#pragma once

#include "base/containers.h"
#include "collectors/api.h"

enum allocation_kind {
    ALLOCATION_PLAIN,    /* Pitched too. It belongs to one context. */
    ALLOCATION_POOLED,   /* From a stream's pool, for every context of its device. */
    ALLOCATION_MAPPED,   /* By cuMemMap. It may not be accessible yet. */
    ALLOCATION_VARIABLE, /* A module's, whose address the program has asked for. */
    ALLOCATION_PINNED,
    ALLOCATION_MANAGED,
    ALLOCATION_OF_GRAPH, /* It exists only from some launch of a graph until some other. */
};

struct allocation {
    CUdeviceptr address;
    size_t bytes;
    enum allocation_kind kind;
    CUcontext context; /* The current one when it was made. */
};

struct allocation_list {
    ARRAY(struct allocation) all;
};

static inline bool allocation_holds(const struct allocation *allocation, CUdeviceptr address) {
    return address - allocation->address < allocation->bytes;
}

/* It replaces any other at its address. */
void allocations_add(struct allocation allocation);

/* Another thread can get an address again before the call that frees it has returned. So take a
 * mark before that call, and afterwards remove only what is older than the mark. */
uint64_t allocations_mark(void);
void allocations_remove(CUdeviceptr address, uint64_t mark);

/* The same for all that start within a range. */
void allocations_remove_range(CUdeviceptr address, size_t bytes, uint64_t mark);

void allocations_end_context(CUcontext context);

/* From now on, some memory is shared with another process or device. */
void allocations_note_sharing(void);

/* Fills a zeroed list, whose items the caller frees. False if the list would not be all that the
 * GPU can reach, or would not be the process's own. */
bool allocations_list(struct allocation_list *list, struct reason *why);
