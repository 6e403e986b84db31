/* The calls that make, change and destroy an executable graph. They keep its listing true, and
 * under --graphs split its private copy. */
#include <stdlib.h>

#include "inject/hooks/graph_listing.h"
#include "inject/hooks/hook.h"
#include "inject/hooks/split.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"
#include "inject/state/waiting.h"
#include "inject/timing/tracing.h"

/* Most calls name the executable graph first. NULL after a failure, or if it is not known. */
static struct graph *changed_by(const struct call *call) {
    const cuGraphExecDestroy_params *arguments = call->arguments;
    return call->succeeded ? graphs_find(arguments->hGraphExec) : NULL;
}

static void stop_splitting(struct graph *graph) {
    split_free(graph->split);
    graph->split = NULL;
}

static void forget(struct graph *graph) {
    if (!graph)
        return;
    graphs_remove(graph);
    stop_splitting(graph);
    free(graph->listing.nodes.items);
    free(graph);
}

/* After its listing has changed. Run one after another, kernels that wait for each other would
 * hang, so such a graph is no longer split. */
static void note_waiting_kernels(struct graph *graph) {
    bool communicates = false;
    graph->waiting_kernels = graph->listing.inexact ? WAITING_UNKNOWN_KERNELS : 0;
    FOR_EACH (node, graph->listing.nodes) {
        graph->waiting_kernels |= node->shape ? node->shape->kernel->waiting_set : 0;
        communicates |= node->shape && node->shape->kernel->communicates;
    }
    if (graph->split && (graph->listing.inexact || communicates ||
                         (graph->waiting_kernels && split_has_branches(graph->split))))
        stop_splitting(graph);
}

static void before_instantiate(const struct call *call) {
    (void)call;
    tracing_include_copies();
}

/* Every form starts with these two arguments. */
static void after_instantiate(const struct call *call) {
    const cuGraphInstantiateWithFlags_params *arguments = call->arguments;
    struct graph *graph = call->succeeded ? calloc(1, sizeof *graph) : NULL;
    if (!graph)
        return;
    graph->handle = *arguments->phGraphExec;
    graph_listing_add_graph(&graph->listing, call->data->context, arguments->hGraph);
    bool is_to_be_split =
        root.settings.number[SETTING_GRAPHS] == GRAPHS_SPLIT && graph->listing.nodes.count;
    graph->split =
        is_to_be_split && !graph->listing.inexact ? split_create(arguments->hGraph) : NULL;
    note_waiting_kernels(graph);
    if (is_to_be_split && !graph->split)
        notes_warn(
            "a graph is not split: it has a communication kernel, branches and a kernel that "
            "can wait, several contexts, or nodes other than kernels, copies and memsets");
    forget(graphs_find(graph->handle));
    if (!graphs_add(graph))
        forget(graph);
}

static void before_destroy(const struct call *call) {
    const cuGraphExecDestroy_params *arguments = call->arguments;
    forget(graphs_find(arguments->hGraphExec));
}

/* Gives the nodes with the handle `only`, or all with NULL, the shapes of `source` in order. Frees
 * `source`. */
static void relist(struct graph *graph, CUgraphNode only, struct listing *source) {
    size_t taken = 0;
    root_lock();
    graphs_count_launches(graph);
    FOR_EACH (node, graph->listing.nodes) {
        if (only && node->handle != only)
            continue;
        struct shape *shape = taken < source->nodes.count ? source->nodes.items[taken].shape : NULL;
        if (shape != node->shape)
            tracing_note_graph_changed(graph);
        if (shape && only && node->shape && node->shape->launches.is_dependent)
            shape->launches.is_dependent = true;
        node->shape = shape;
        /* The driver pairs nodes by their dependencies, which need not be their order. */
        graph->listing.inexact |= !shape || (!only && !node->enabled);
        taken++;
    }
    graph->listing.inexact |= source->inexact || taken != source->nodes.count;
    root_unlock();
    free(source->nodes.items);
    note_waiting_kernels(graph);
}

static void set_graph(const struct call *call, CUgraphNode only, CUgraph source) {
    struct graph *graph = changed_by(call);
    struct listing listing = {0};
    if (!graph)
        return;
    graph_listing_add_graph(&listing, call->data->context, source);
    relist(graph, only, &listing);
    if (graph->split && (only || !split_update(graph->split, source)))
        stop_splitting(graph);
}

static void set_kernel(const struct call *call, const void *parameters, size_t size) {
    const cuGraphExecNodeSetParams_params *arguments = call->arguments;
    struct graph *graph = changed_by(call);
    struct listing listing = {0};
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    if (!graph)
        return;
    memcpy(&kernel, parameters, size);
    kernel.ctx = kernel.func ? NULL : kernel.ctx;
    graph_listing_add_kernel(&listing, call->data->context, NULL, &kernel);
    relist(graph, arguments->hNode, &listing);
    if (graph->split && !split_set_kernel(graph->split, arguments->hNode, &kernel))
        stop_splitting(graph);
}

static void after_update(const struct call *call) {
    const cuGraphExecUpdate_params *arguments = call->arguments;
    set_graph(call, NULL, arguments->hGraph);
}

static void after_set_child(const struct call *call) {
    const cuGraphExecChildGraphNodeSetParams_params *arguments = call->arguments;
    set_graph(call, arguments->hNode, arguments->childGraph);
}

static void after_set_kernel_v1(const struct call *call) {
    const cuGraphExecKernelNodeSetParams_params *arguments = call->arguments;
    set_kernel(call, arguments->nodeParams, sizeof *arguments->nodeParams);
}

static void after_set_kernel(const struct call *call) {
    const cuGraphExecKernelNodeSetParams_v2_params *arguments = call->arguments;
    set_kernel(call, arguments->nodeParams, sizeof *arguments->nodeParams);
}

/* A change that the private copy does not follow. */
static void after_set_other(const struct call *call) {
    struct graph *graph = changed_by(call);
    if (graph)
        stop_splitting(graph);
}

static void after_set_node(const struct call *call) {
    const cuGraphExecNodeSetParams_params *arguments = call->arguments;
    const CUgraphNodeParams *node = arguments->nodeParams;
    if (call->succeeded && node->type == CU_GRAPH_NODE_TYPE_KERNEL)
        set_kernel(call, &node->kernel, sizeof(CUDA_KERNEL_NODE_PARAMS));
    else if (call->succeeded && node->type == CU_GRAPH_NODE_TYPE_GRAPH)
        set_graph(call, arguments->hNode, node->graph.graph);
    else
        after_set_other(call);
}

static void after_set_enabled(const struct call *call) {
    const cuGraphNodeSetEnabled_params *arguments = call->arguments;
    struct graph *graph = changed_by(call);
    if (!graph)
        return;
    root_lock();
    graphs_count_launches(graph);
    FOR_EACH (node, graph->listing.nodes)
        node->enabled = node->handle == arguments->hNode ? arguments->isEnabled : node->enabled;
    root_unlock();
    tracing_note_graph_changed(graph);
    if (graph->split && !split_set_enabled(graph->split, arguments->hNode, arguments->isEnabled))
        stop_splitting(graph);
}

const struct hook graph_change_hooks[] = {
    {DRIVER_CALL(cuGraphInstantiate), before_instantiate, after_instantiate},
    {DRIVER_CALL(cuGraphInstantiate_v2), before_instantiate, after_instantiate},
    {DRIVER_CALL(cuGraphInstantiateWithFlags), before_instantiate, after_instantiate},
    {DRIVER_CALL_ON_STREAM(cuGraphInstantiateWithParams), before_instantiate, after_instantiate},
    {DRIVER_CALL(cuGraphExecDestroy), before_destroy, NULL},
    {DRIVER_CALL(cuGraphExecUpdate), NULL, after_update},
    {DRIVER_CALL(cuGraphExecUpdate_v2), NULL, after_update},
    {DRIVER_CALL(cuGraphExecChildGraphNodeSetParams), NULL, after_set_child},
    {DRIVER_CALL(cuGraphExecKernelNodeSetParams), NULL, after_set_kernel_v1},
    {DRIVER_CALL(cuGraphExecKernelNodeSetParams_v2), NULL, after_set_kernel},
    {DRIVER_CALL(cuGraphExecMemcpyNodeSetParams), NULL, after_set_other},
    {DRIVER_CALL(cuGraphExecMemsetNodeSetParams), NULL, after_set_other},
    {DRIVER_CALL(cuGraphExecNodeSetParams), NULL, after_set_node},
    {DRIVER_CALL(cuGraphNodeSetEnabled), NULL, after_set_enabled},
    {0},
};
