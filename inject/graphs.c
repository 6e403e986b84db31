/* CUDA requires a program to serialise its calls on one executable graph, so a graph's own fields
 * need the root's lock only where the writer reads them: its listing. */
#include "inject/graphs.h"

#include <stdlib.h>

#include "collectors/trace.h"
#include "inject/bounds.h"
#include "inject/callbacks.h"
#include "inject/captures.h"
#include "inject/graph_listing.h"
#include "inject/graph_shortcuts.h"
#include "inject/measure.h"
#include "inject/notes.h"
#include "inject/replays.h"
#include "inject/root.h"
#include "inject/sampler.h"
#include "inject/split.h"
#include "inject/timing.h"
#include "inject/waiting.h"

enum { MAX_SPLIT_LAUNCHES = 8 };

struct graph {
    CUgraphExec handle;
    struct listing listing;
    _Atomic int64_t new_launches, new_untraced_launches;
    _Atomic uint32_t last_untraced_correlation;
    uint64_t waiting_kernels; /* Among its nodes; see waiting.h. */
    int first_launches;       /* Since it last changed; those are always traced. */
    struct replays replays;
    struct split *split;
    int split_launches;
    UT_hash_handle hh;
};

static struct graph *graphs;

struct launch {
    struct context *context;
    struct graph *graph; /* NULL if it is not known. */
    bool is_recorded, is_timed;
    CUresult split_result;
};

static void count_launches(struct graph *graph) {
    int64_t launches = atomic_exchange(&graph->new_launches, 0);
    int64_t untraced = atomic_exchange(&graph->new_untraced_launches, 0);
    for (size_t i = 0; (launches || untraced) && i < graph->listing.nodes.count; i++) {
        struct shape *shape = graph->listing.nodes.items[i].shape;
        if (!shape || !graph->listing.nodes.items[i].enabled)
            continue;
        shape->graph_launches += launches;
        shape->launches_inexact |= graph->listing.inexact;
        shape->untraced_graph_launches += untraced;
        if (untraced)
            shape->last_untraced_correlation = graph->last_untraced_correlation;
    }
}

void graphs_count_launches(void) {
    for (struct graph *graph = graphs; graph; graph = graph->hh.next)
        count_launches(graph);
}

static struct graph *find(CUgraphExec handle) {
    struct graph *graph = graph_shortcuts_get(handle);
    if (graph)
        return graph;
    root_lock();
    HASH_FIND_PTR(graphs, &handle, graph);
    if (graph)
        graph_shortcuts_put(handle, graph);
    root_unlock();
    return graph;
}

/* Most calls name the executable graph first. NULL after a failure, or if it is not known. */
static struct graph *changed_by(const struct call *call) {
    const cuGraphExecDestroy_params *arguments = call->arguments;
    return call->succeeded ? find(arguments->hGraphExec) : NULL;
}

static void stop_splitting(struct graph *graph) {
    split_free(graph->split);
    graph->split = NULL;
}

static void forget(struct graph *graph) {
    if (!graph)
        return;
    root_lock();
    count_launches(graph);
    graph_shortcuts_remove(graph->handle);
    if (HASH_ADDED(graph))
        HASH_DEL(graphs, graph);
    root_unlock();
    stop_splitting(graph);
    free(graph->listing.nodes.items);
    free(graph);
}

/* After its listing has changed. Run one after another, kernels that wait for each other would
 * hang, so such a graph is no longer split. */
static void review(struct graph *graph) {
    bool communicates = false;
    graph->waiting_kernels = graph->listing.inexact ? waiting_unknown_kernels() : 0;
    FOR_EACH (node, graph->listing.nodes) {
        graph->waiting_kernels |= node->shape ? node->shape->kernel->waiting_set : 0;
        communicates |= node->shape && node->shape->kernel->communicates;
    }
    if (graph->split && (graph->listing.inexact || communicates ||
                         (graph->waiting_kernels && split_has_branches(graph->split))))
        stop_splitting(graph);
}

/* The trace is never turned during a capture, so a launch tries again. */
static void include_copies(const struct call *call) {
    (void)call;
    if (!captures_any_open())
        trace_include_copies();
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
    review(graph);
    if (is_to_be_split && !graph->split)
        notes_warn(
            "a graph is not split: it has a communication kernel, branches and a kernel that "
            "can wait, several contexts, or nodes other than kernels, copies and memsets");
    forget(find(graph->handle));
    root_lock();
    HASH_ADD_PTR(graphs, handle, graph);
    root_unlock();
    if (!HASH_ADDED(graph))
        forget(graph);
}

static void before_destroy(const struct call *call) {
    const cuGraphExecDestroy_params *arguments = call->arguments;
    forget(find(arguments->hGraphExec));
}

/* Gives the nodes with this handle, or all with NULL, the shapes of `source` in order. */
static void relist(struct graph *graph, CUgraphNode only, struct listing *source) {
    size_t taken = 0;
    root_lock();
    count_launches(graph);
    FOR_EACH (node, graph->listing.nodes) {
        if (only && node->handle != only)
            continue;
        struct shape *shape = taken < source->nodes.count ? source->nodes.items[taken].shape : NULL;
        graph->first_launches = shape == node->shape ? graph->first_launches : 0;
        if (shape && only && node->shape && node->shape->is_dependent)
            shape->is_dependent = true;
        node->shape = shape;
        /* The driver pairs nodes by their dependencies, which need not be their order. */
        graph->listing.inexact |= !shape || (!only && !node->enabled);
        taken++;
    }
    graph->listing.inexact |= source->inexact || taken != source->nodes.count;
    root_unlock();
    free(source->nodes.items);
    review(graph);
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
    count_launches(graph);
    FOR_EACH (node, graph->listing.nodes)
        node->enabled = node->handle == arguments->hNode ? arguments->isEnabled : node->enabled;
    root_unlock();
    graph->first_launches = 0;
    if (graph->split && !split_set_enabled(graph->split, arguments->hNode, arguments->isEnabled))
        stop_splitting(graph);
}

static bool wants_split(struct graph *graph, const struct context *context) {
    if (!graph->split || graph->split_launches == MAX_SPLIT_LAUNCHES || captures_any_open())
        return false;
    FOR_EACH (node, graph->listing.nodes)
        if (node->enabled && !catalog_is_settled(node->shape, context))
            return true;
    return false;
}

/* CUPTI lets a callback change a call's arguments, although no manual says so. */
static bool run_split(struct graph *graph, const struct call *call, CUcontext context,
                      CUstream stream, CUresult *result) {
    bool switched = contexts_visit(context);
    CUgraphExec nothing = split_substitute(graph->split);
    *result = nothing ? split_run(graph->split, context, stream) : CUDA_SUCCESS;
    contexts_leave(switched);
    graph->split_launches++;
    if (nothing)
        ((cuGraphLaunch_params *)call->arguments)->hGraph = nothing;
    return nothing != NULL;
}

static bool trace(struct caller *caller, struct graph *graph) {
    if (!graph->first_launches)
        FOR_EACH (node, graph->listing.nodes)
            if (node->shape)
                catalog_note_range(node->shape);
    /* Only the trace shows what a conditional node runs. */
    bool insist = graph->first_launches < FIRST_TIMED_LAUNCHES || graph->listing.inexact;
    bool is_traced = sampler_admit(caller, (int64_t)graph->listing.nodes.count, insist);
    graph->first_launches += is_traced && graph->first_launches < FIRST_TIMED_LAUNCHES;
    return is_traced;
}

static struct launch begin(const struct call *call) {
    const cuGraphLaunch_params *arguments = call->arguments;
    CUstream stream = call_stream(call, arguments->hStream);
    CUcontext handle = contexts_of_stream(call->data->context, stream);
    struct context *context = captures_include(stream) ? NULL : contexts_get(handle);
    bool is_recorded = context && bounds_include_now();
    struct graph *graph = context ? find(arguments->hGraph) : NULL;
    struct launch launch = {0};
    if (!context || (graph && is_recorded && wants_split(graph, context) &&
                     split_can_run_in(graph->split, handle) &&
                     run_split(graph, call, handle, stream, &launch.split_result)))
        return launch;
    launch = (struct launch){.context = context, .graph = graph, .is_recorded = is_recorded};
    contexts_note_stream(context, stream);
    measure_admit(context);
    gate_note_waiting(&context->gate, graph ? graph->waiting_kernels : waiting_unknown_kernels());
    include_copies(call);
    uint32_t correlation = call->data->correlationId;
    if (!graph) {
        sampler_insist(); /* Nothing says that it is safe to replay untraced. */
        if (!is_recorded)
            timing_ignore_replay(correlation);
        return launch;
    }
    if (!is_recorded)
        sampler_suspend();
    launch.is_timed =
        replays_begin(&graph->replays, correlation, (int64_t)graph->listing.nodes.count,
                      is_recorded && trace(call->caller, graph));
    return launch;
}

static void before_launch(const struct call *call) {
    struct launch launch = begin(call);
    CALL_REMEMBER(call, &launch);
}

static void after_launch(const struct call *call) {
    struct launch launch;
    CALL_RECALL(call, &launch);
    if (launch.split_result != CUDA_SUCCESS)
        *(CUresult *)call->data->functionReturnValue = launch.split_result;
    if (launch.context)
        gate_leave(&launch.context->gate);
    if (!launch.graph || !call->succeeded)
        return;
    replays_end(&launch.graph->replays, call->data->correlationId, launch.is_timed);
    if (!launch.is_recorded)
        return;
    launch.graph->new_launches++;
    if (!launch.is_timed) {
        launch.graph->last_untraced_correlation = call->data->correlationId;
        launch.graph->new_untraced_launches++;
    }
}

const struct hook graph_hooks[] = {
    {DRIVER_CALL(cuGraphInstantiate), include_copies, after_instantiate},
    {DRIVER_CALL(cuGraphInstantiate_v2), include_copies, after_instantiate},
    {DRIVER_CALL(cuGraphInstantiateWithFlags), include_copies, after_instantiate},
    {DRIVER_CALL_ON_STREAM(cuGraphInstantiateWithParams), include_copies, after_instantiate},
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
    {DRIVER_CALL_ON_STREAM(cuGraphLaunch), before_launch, after_launch},
    {0},
};
