/* The body of a loop or of a function: the blocks on the way from its start to its end, and which
 * of them each branch decides about. */
#pragma once

#include "collectors/cubin/code/flow.h"

/* The end is a node without a block. A loop goes from there to its start again. */
enum { BODY_END = 0 };

struct node {
    const struct block *block;
    uint32_t first_edge, edge_count; /* Its successors inside the body, in body.edges. */
    int rejoin;                      /* The first node that is on every way from here to the end. */
    bool can_leave;                  /* It may also go where the end cannot be reached. */
};

/* A node with the rank of its block, to sort by. */
struct ranked_node {
    int rank, node;
};

struct body {
    ARRAY(struct node) nodes;
    ARRAY(int) edges;
    struct ranked_node *order; /* The nodes but for the end, in the flow's order. */
    int start;                 /* UNKNOWN if there is no way to the end. */
};

/* Builds the loop of block `header`, or with UNKNOWN the function, which ends at its returns.
 * Release `body` with body_clear, also after a failure. */
bool body_build(struct reader *reader, const struct function *function, const struct flow *flow,
                int header, struct body *body);
void body_clear(struct body *body);

/* Of a node with one way on and one way out, whether the way on is the jump. */
bool body_stays_by_jumping(const struct body *body, const struct node *node);

/* Sets `marks`, one for each node, for those that run or not as `branch` goes. */
bool body_mark_controlled(struct reader *reader, const struct body *body, int branch, bool *marks);
