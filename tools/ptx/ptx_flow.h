/* Which values may derive from which, whatever the order of the instructions: a graph through
 * which a mark spreads. Nodes are small numbers of the caller's choice. Zeroed, it is empty. */
#pragma once

#include "base/containers.h"

struct ptx_flow_node {
    size_t last_edge; /* From 1, or 0 for none. */
    bool is_marked;
};

struct ptx_flow_edge {
    int to;
    size_t edge_before;
};

struct ptx_flow {
    ARRAY(struct ptx_flow_node) nodes;
    ARRAY(struct ptx_flow_edge) edges;
};

void ptx_flow_connect(struct ptx_flow *flow, int from, int to);

/* Marks `node`, and all that it leads to by the edges so far. */
void ptx_flow_mark(struct ptx_flow *flow, int node);

/* False for a negative node. */
bool ptx_flow_is_marked(const struct ptx_flow *flow, int node);
void ptx_flow_free(struct ptx_flow *flow);
