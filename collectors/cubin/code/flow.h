/* A function's basic blocks, and the loops that they form. */
#pragma once

#include "collectors/cubin/code/model.h"

struct block {
    uint32_t start, end;             /* Offsets in the section. */
    uint32_t first_edge, edge_count; /* Its successors, in flow.edges. */
    int first_entry;                 /* The first edge into it, in flow.entries, or UNKNOWN. */
    int rank;                        /* Its position in flow.order. */
    int root;                        /* The block that it was reached from: 0, the entry, mostly. */
    uint8_t loop_depth;
};

/* An edge, seen from the block that it enters. */
struct entry {
    int from;
    int next; /* The next edge into the same block, or UNKNOWN. */
};

struct flow {
    ARRAY(struct block) blocks; /* By offset. */
    ARRAY(int) edges;
    ARRAY(struct entry) entries; /* Without those from unreached into reached code. */
    /* Reverse postorder from the entry, so an edge closes a loop if it does not raise the rank.
     * Blocks that no known branch reaches come last. */
    int *order;
};

/* Release `flow` with flow_clear, also after a failure. */
bool flow_build(struct reader *reader, const struct function *function, struct flow *flow);
void flow_clear(struct flow *flow);

/* The block that holds `offset`, which must be inside the function. */
const struct block *flow_block_at(const struct flow *flow, uint32_t offset);

/* NULL at the end of a list. */
static inline const struct entry *flow_entry(const struct flow *flow, int position) {
    return position == UNKNOWN ? NULL : &flow->entries.items[position];
}
