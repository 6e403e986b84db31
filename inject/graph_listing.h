/* The kernel nodes of a graph, as shapes. None of this may hold the root's lock. */
#pragma once

#include "inject/catalog.h"

struct listed_node {
    CUgraphNode handle; /* In the graph that was listed; for a child graph's, the child's node. */
    struct shape *shape;
    bool enabled;
};

/* Zeroed, it is empty. Free `nodes.items`. */
struct listing {
    ARRAY(struct listed_node) nodes;
    bool inexact; /* A launch may run other kernels than these. */
};

void graph_listing_add_graph(struct listing *listing, CUcontext current, CUgraph graph);

/* Returns the node's shape, or NULL. */
struct shape *graph_listing_add_kernel(struct listing *listing, CUcontext current,
                                       CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *kernel);
