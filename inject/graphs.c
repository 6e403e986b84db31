#include "inject/graphs.h"

#include <stdlib.h>

#include "inject/callbacks.h"
#include "inject/captures.h"
#include "inject/measure.h"
#include "inject/root.h"
#include "inject/timing.h"

enum { MAX_NESTING = 64 };

struct node {
    CUgraphNode handle; /* In the graph that was instantiated; for a child's, the child's node. */
    struct shape *shape;
    bool enabled;
};

struct listing {
    ARRAY(struct node) nodes;
    bool inexact;
};

struct graph {
    CUgraphExec handle;
    struct listing listing;
    int64_t new_launches;
    UT_hash_handle hh;
};

static struct graph *graphs;
static _Thread_local struct context *entered;

static struct graph *find(CUgraphExec handle) {
    struct graph *graph = NULL;
    HASH_FIND_PTR(graphs, &handle, graph);
    return graph;
}

static void count_launches(struct graph *graph) {
    for (size_t i = 0; graph->new_launches && i < graph->listing.nodes.count; i++) {
        struct node *node = &graph->listing.nodes.items[i];
        if (node->enabled && node->shape) {
            node->shape->graph_launches += graph->new_launches;
            node->shape->launches_inexact |= graph->listing.inexact;
        }
    }
    graph->new_launches = 0;
}

void graphs_count_launches(void) {
    for (struct graph *graph = graphs; graph; graph = graph->hh.next)
        count_launches(graph);
}

/* Takes the root's lock, and returns the graph, if it is known, ready to be changed. */
static struct graph *lock_for_change(CUgraphExec handle) {
    root_lock();
    struct graph *graph = find(handle);
    if (graph)
        count_launches(graph);
    return graph;
}

static struct shape *shape_of(CUcontext current, const CUDA_KERNEL_NODE_PARAMS *node) {
    struct context *context = contexts_get(node->ctx ? node->ctx : current);
    struct dimensions dimensions = {{node->gridDimX, node->gridDimY, node->gridDimZ},
                                    {node->blockDimX, node->blockDimY, node->blockDimZ},
                                    node->sharedMemBytes};
    CUfunction handle = node->func ? node->func : (CUfunction)node->kern;
    struct shape *shape = context ? catalog_shape(context, handle, &dimensions) : NULL;
    if (shape) {
        root_lock();
        timing_expect_node(context, shape, &dimensions);
        root_unlock();
    }
    return shape;
}

static void list_graph(struct listing *listing, CUcontext current, CUgraph graph,
                       CUgraphNode parent, int depth);

static bool list_node(struct listing *listing, CUcontext current, CUgraphNode node,
                      CUgraphNode parent, int depth) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    CUgraph child = NULL;
    if (root.api.cuGraphNodeGetType(node, &type) != CUDA_SUCCESS)
        return false;
    if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
        if (depth == MAX_NESTING || root.api.cuGraphChildGraphNodeGetGraph(node, &child))
            return false;
        list_graph(listing, current, child, parent ? parent : node, depth + 1);
    } else if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
        struct shape *shape =
            root.api.cuGraphKernelNodeGetParams(node, &kernel) ? NULL : shape_of(current, &kernel);
        return ARRAY_PUSH(listing->nodes, (struct node){parent ? parent : node, shape, true}) &&
               shape;
    }
    return type != CU_GRAPH_NODE_TYPE_CONDITIONAL;
}

static void list_graph(struct listing *listing, CUcontext current, CUgraph graph,
                       CUgraphNode parent, int depth) {
    size_t count = 0;
    CUgraphNode *nodes = NULL;
    bool listed = root.api.cuGraphGetNodes(graph, NULL, &count) == CUDA_SUCCESS &&
                  (!count || ((nodes = calloc(count, sizeof(CUgraphNode))) &&
                              root.api.cuGraphGetNodes(graph, nodes, &count) == CUDA_SUCCESS));
    listing->inexact |= !listed;
    for (size_t i = 0; listed && nodes && i < count; i++)
        listing->inexact |= !list_node(listing, current, nodes[i], parent, depth);
    free(nodes);
}

static void forget(struct graph *graph) {
    if (!graph)
        return;
    HASH_DEL(graphs, graph);
    free(graph->listing.nodes.items);
    free(graph);
}

/* Every form starts with these two arguments. */
static void after_instantiate(const struct call *call) {
    const cuGraphInstantiateWithFlags_params *arguments = call->arguments;
    struct graph *graph = call->succeeded ? calloc(1, sizeof *graph) : NULL;
    if (!graph)
        return;
    graph->handle = *arguments->phGraphExec;
    list_graph(&graph->listing, call->data->context, arguments->hGraph, NULL, 0);
    forget(lock_for_change(graph->handle));
    HASH_ADD_PTR(graphs, handle, graph);
    root_unlock();
    if (!HASH_ADDED(graph)) {
        free(graph->listing.nodes.items);
        free(graph);
    }
}

static void before_destroy(const struct call *call) {
    const cuGraphExecDestroy_params *arguments = call->arguments;
    forget(lock_for_change(arguments->hGraphExec));
    root_unlock();
}

/* Gives the nodes with this handle, or all with NULL, the shapes of `source` in order. */
static void update(CUgraphExec handle, CUgraphNode only, struct listing *source) {
    struct graph *graph = lock_for_change(handle);
    size_t taken = 0;
    for (size_t i = 0; graph && i < graph->listing.nodes.count; i++) {
        struct node *node = &graph->listing.nodes.items[i];
        if (only && node->handle != only)
            continue;
        node->shape = taken < source->nodes.count ? source->nodes.items[taken].shape : NULL;
        /* The driver pairs nodes by their dependencies, which need not be their order. */
        graph->listing.inexact |= !node->shape || (!only && !node->enabled);
        taken++;
    }
    if (graph)
        graph->listing.inexact |= source->inexact || taken != source->nodes.count;
    root_unlock();
    free(source->nodes.items);
}

static void update_from_graph(const struct call *call, CUgraphExec handle, CUgraphNode only,
                              CUgraph graph) {
    struct listing source = {0};
    if (!call->succeeded)
        return;
    list_graph(&source, call->data->context, graph, NULL, 0);
    update(handle, only, &source);
}

static void update_kernel(const struct call *call, const void *parameters, size_t size) {
    const cuGraphExecNodeSetParams_params *arguments = call->arguments;
    struct listing source = {0};
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    if (!call->succeeded)
        return;
    memcpy(&kernel, parameters, size);
    kernel.ctx = kernel.func ? NULL : kernel.ctx;
    source.inexact =
        !ARRAY_PUSH(source.nodes, (struct node){.shape = shape_of(call->data->context, &kernel)});
    update(arguments->hGraphExec, arguments->hNode, &source);
}

static void after_update(const struct call *call) {
    const cuGraphExecUpdate_params *arguments = call->arguments;
    update_from_graph(call, arguments->hGraphExec, NULL, arguments->hGraph);
}

static void after_set_child(const struct call *call) {
    const cuGraphExecChildGraphNodeSetParams_params *arguments = call->arguments;
    update_from_graph(call, arguments->hGraphExec, arguments->hNode, arguments->childGraph);
}

static void after_set_kernel_v1(const struct call *call) {
    const cuGraphExecKernelNodeSetParams_params *arguments = call->arguments;
    update_kernel(call, arguments->nodeParams, sizeof *arguments->nodeParams);
}

static void after_set_kernel(const struct call *call) {
    const cuGraphExecKernelNodeSetParams_v2_params *arguments = call->arguments;
    update_kernel(call, arguments->nodeParams, sizeof *arguments->nodeParams);
}

static void after_set_node(const struct call *call) {
    const cuGraphExecNodeSetParams_params *arguments = call->arguments;
    const CUgraphNodeParams *node = arguments->nodeParams;
    if (call->succeeded && node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        update_kernel(call, &node->kernel, sizeof(CUDA_KERNEL_NODE_PARAMS));
    else if (call->succeeded && node->type == CU_GRAPH_NODE_TYPE_GRAPH)
        update_from_graph(call, arguments->hGraphExec, arguments->hNode, node->graph.graph);
}

static void after_set_enabled(const struct call *call) {
    const cuGraphNodeSetEnabled_params *arguments = call->arguments;
    struct graph *graph = lock_for_change(arguments->hGraphExec);
    for (size_t i = 0; graph && call->succeeded && i < graph->listing.nodes.count; i++)
        if (graph->listing.nodes.items[i].handle == arguments->hNode)
            graph->listing.nodes.items[i].enabled = arguments->isEnabled;
    root_unlock();
}

static void before_launch(const struct call *call) {
    const cuGraphLaunch_params *arguments = call->arguments;
    CUstream stream = call_stream(call, arguments->hStream);
    entered = captures_include(stream)
                  ? NULL
                  : contexts_get(contexts_of_stream(call->data->context, stream));
    if (!entered)
        return;
    contexts_note_stream(entered, stream);
    measure_admit(entered);
}

static void after_launch(const struct call *call) {
    const cuGraphLaunch_params *arguments = call->arguments;
    if (!entered)
        return;
    gate_leave(&entered->gate);
    root_lock();
    struct graph *graph = find(arguments->hGraph);
    if (graph)
        graph->new_launches += call->succeeded;
    root_unlock();
}

const struct hook graph_hooks[] = {
    {DRIVER_CALL(cuGraphInstantiate), NULL, after_instantiate},
    {DRIVER_CALL(cuGraphInstantiate_v2), NULL, after_instantiate},
    {DRIVER_CALL(cuGraphInstantiateWithFlags), NULL, after_instantiate},
    {DRIVER_CALL_ON_STREAM(cuGraphInstantiateWithParams), NULL, after_instantiate},
    {DRIVER_CALL(cuGraphExecDestroy), before_destroy, NULL},
    {DRIVER_CALL(cuGraphExecUpdate), NULL, after_update},
    {DRIVER_CALL(cuGraphExecUpdate_v2), NULL, after_update},
    {DRIVER_CALL(cuGraphExecChildGraphNodeSetParams), NULL, after_set_child},
    {DRIVER_CALL(cuGraphExecKernelNodeSetParams), NULL, after_set_kernel_v1},
    {DRIVER_CALL(cuGraphExecKernelNodeSetParams_v2), NULL, after_set_kernel},
    {DRIVER_CALL(cuGraphExecNodeSetParams), NULL, after_set_node},
    {DRIVER_CALL(cuGraphNodeSetEnabled), NULL, after_set_enabled},
    {DRIVER_CALL_ON_STREAM(cuGraphLaunch), before_launch, after_launch},
    {0},
};
