/* Asks the driver for the kernel nodes of a graph, and finds their shapes. */
#pragma once

#include "inject/state/graphs.h"

/* Adds those of its child graphs too. What cannot be listed makes the listing inexact. A node that
 * names no context has `current`. */
void graph_listing_add_graph(struct listing *listing, CUcontext current, CUgraph graph);

/* Returns the node's shape, or NULL. */
struct shape *graph_listing_add_kernel(struct listing *listing, CUcontext current,
                                       CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *kernel);
