#include "inject/graph_listing.h"

#include <stdlib.h>

#include "inject/root.h"
#include "inject/timing.h"

enum { MAX_NESTING = 64 };

void graph_listing_add_kernel(struct listing *listing, CUcontext current, CUgraphNode handle,
                              const CUDA_KERNEL_NODE_PARAMS *kernel) {
    struct context *context = contexts_get(kernel->ctx ? kernel->ctx : current);
    struct dimensions dimensions = DIMENSIONS_OF(kernel);
    CUfunction function = kernel->func ? kernel->func : (CUfunction)kernel->kern;
    struct shape *shape =
        context ? catalog_shape(caller_get(), context, function, &dimensions) : NULL;
    if (shape) {
        root_lock();
        timing_expect_node(context, shape, &dimensions);
        root_unlock();
    }
    listing->inexact |=
        !ARRAY_PUSH(listing->nodes, (struct listed_node){handle, shape, true}) || !shape;
}

static void add_graph(struct listing *listing, CUcontext current, CUgraph graph, CUgraphNode parent,
                      int depth);

static bool add_node(struct listing *listing, CUcontext current, CUgraphNode node,
                     CUgraphNode parent, int depth) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUgraph child = NULL;
    if (root.api.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS)
        return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        if (depth == MAX_NESTING || root.api.cuGraphChildGraphNodeGetGraph(node, &child))
            return false;
        add_graph(listing, current, child, parent ? parent : node, depth + 1);
    } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        if (root.api.cuGraphKernelNodeGetParams(node, &kernel) != CUDA_SUCCESS)
            return false;
        graph_listing_add_kernel(listing, current, parent ? parent : node, &kernel);
    }
    return type != CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

static void add_graph(struct listing *listing, CUcontext current, CUgraph graph, CUgraphNode parent,
                      int depth) {
    size_t count = 0;
    CUgraphNode *nodes = NULL;
    bool listed = root.api.cuGraphGetNodes(graph, NULL, &count) == CUDA_SUCCESS &&
                  (!count || ((nodes = calloc(count, sizeof(CUgraphNode))) &&
                              root.api.cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS));
    listing->inexact |= !listed;
    for (size_t i = 0; listed && nodes && i < count; i++)
        if (!add_node(listing, current, nodes[i], parent, depth))
            listing->inexact = true;
    free(nodes);
}

void graph_listing_add_graph(struct listing *listing, CUcontext current, CUgraph graph) {
    add_graph(listing, current, graph, NULL, 0);
}
