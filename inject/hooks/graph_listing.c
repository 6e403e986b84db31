#include "inject/hooks/graph_listing.h"

#include <stdlib.h>

#include "inject/hooks/graph_edges.h"
#include "inject/measure/sampling_phases.h"
#include "inject/state/root.h"
#include "inject/timing/expected.h"

enum { MAX_NESTING = 64 };

struct shape *graph_listing_add_kernel(struct listing *listing, CUcontext current,
                                       CUgraphNode handle, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    struct context *context = contexts_get(kernel->ctx ? kernel->ctx : current);
    struct dimensions dimensions = DIMENSIONS_OF(kernel);
    CUfunction function = kernel->func ? kernel->func : (CUfunction)kernel->kern;
    struct shape *shape =
        context ? shapes_of_launch(threads_self(), context, function, &dimensions) : NULL;
    if (shape) {
        expected_add_node(context, shape, &dimensions);
        shape->kernel->sampling.is_in_graph = true;
        sampling_phases_review(shape->kernel);
    }
    listing->inexact |=
        !ARRAY_PUSH(listing->nodes, (struct listed_node){handle, shape, true}) || !shape;
    return shape;
}

static void add_graph(struct listing *listing, CUcontext current, CUgraph graph, CUgraphNode parent,
                      int depth);

static bool add_node(struct listing *listing, CUcontext current, CUgraphNode node,
                     CUgraphNode parent, int depth, bool is_dependent) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUgraph child = NULL;
    if (root_api()->cuGraphNodeGetType(node, &type) != CUDA_SUCCESS)
        return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        if (depth == MAX_NESTING || root_api()->cuGraphChildGraphNodeGetGraph(node, &child))
            return false;
        add_graph(listing, current, child, parent ? parent : node, depth + 1);
    } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        if (root_api()->cuGraphKernelNodeGetParams(node, &kernel) != CUDA_SUCCESS)
            return false;
        struct shape *shape =
            graph_listing_add_kernel(listing, current, parent ? parent : node, &kernel);
        if (shape && is_dependent)
            shape->launches.is_dependent = true;
    }
    return type != CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

static int compare_nodes(const void *left, const void *right) {
    uintptr_t a = (uintptr_t) * (const CUgraphNode *)left;
    uintptr_t b = (uintptr_t) * (const CUgraphNode *)right;
    return (a > b) - (a < b);
}

/* Sorts the targets of programmatic edges to the start of `to`, and counts them. */
static size_t sort_dependents(struct edges *edges) {
    size_t count = 0;
    for (size_t i = 0; i < edges->count; i++)
        if (edges->kinds[i].type == CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC)
            edges->to[count++] = edges->to[i];
    qsort(edges->to, count, sizeof(CUgraphNode), compare_nodes);
    return count;
}

static void add_graph(struct listing *listing, CUcontext current, CUgraph graph, CUgraphNode parent,
                      int depth) {
    struct edges edges;
    bool listed = graph_edges_read(graph, &edges);
    size_t dependents = listed ? sort_dependents(&edges) : 0;
    listing->inexact |= !listed;
    for (size_t i = 0; listed && i < edges.node_count; i++) {
        bool is_dependent =
            bsearch(&edges.nodes[i], edges.to, dependents, sizeof(CUgraphNode), compare_nodes);
        if (!add_node(listing, current, edges.nodes[i], parent, depth, is_dependent))
            listing->inexact = true;
    }
    graph_edges_clear(&edges);
}

void graph_listing_add_graph(struct listing *listing, CUcontext current, CUgraph graph) {
    add_graph(listing, current, graph, NULL, 0);
}
