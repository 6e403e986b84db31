/* A graph's nodes and their dependencies, as the driver gives them. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

struct edges {
    CUgraphNode *nodes, *from, *to;
    CUgraphEdgeData *kinds;
    size_t node_count, count;
};

/* Free the result with graph_edges_clear, also after a failure. */
bool graph_edges_read(CUgraph graph, struct edges *edges);
void graph_edges_clear(struct edges *edges);
