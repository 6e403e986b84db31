/* The launch of an executable graph: whole, or under --graphs split node by node. */
#include "base/clock.h"
#include "inject/hooks/hook.h"
#include "inject/hooks/region.h"
#include "inject/hooks/split.h"
#include "inject/measure/measure.h"
#include "inject/measure/sampling_phases.h"
#include "inject/state/captures.h"
#include "inject/state/graphs.h"
#include "inject/state/waiting.h"
#include "inject/timing/tracing.h"

enum { MAX_SPLIT_LAUNCHES = 8 };

/* From the hook before the call to the hook after it. */
struct graph_launch {
    struct context *context; /* NULL if the graph itself does not run. */
    struct graph *graph;     /* NULL if it is not known. */
    bool is_recorded, is_timed;
    CUresult split_result;
};

static bool wants_split(struct graph *graph, const struct context *context) {
    if (!graph->split || graph->split_launches == MAX_SPLIT_LAUNCHES || captures_any_open())
        return false;
    FOR_EACH (node, graph->listing.nodes)
        if (node->enabled && !shapes_is_done(node->shape, context))
            return true;
    return false;
}

/* Runs the nodes, and has the program's call launch an empty graph instead of its own. CUPTI lets a
 * callback change a call's arguments, although no manual says so. False if nothing was done. */
static bool run_split(struct graph *graph, const struct call *call, CUcontext context,
                      CUstream stream, CUresult *result) {
    bool switched = contexts_make_current(context);
    CUgraphExec empty = split_substitute(graph->split);
    *result = empty ? split_run(graph->split, context, stream) : CUDA_SUCCESS;
    contexts_restore_current(switched);
    graph->split_launches++;
    if (empty)
        ((cuGraphLaunch_params *)call->arguments)->hGraph = empty;
    return empty != NULL;
}

static struct graph_launch begin(const struct call *call) {
    const cuGraphLaunch_params *arguments = call->arguments;
    CUstream stream = call_stream(call, arguments->hStream);
    CUcontext handle = contexts_of_stream(call->data->context, stream);
    struct context *context = captures_include(stream) ? NULL : contexts_get(handle);
    struct graph_launch launch = {0};
    if (!context)
        return launch;
    bool is_recorded = region_is_open();
    struct graph *graph = graphs_find(arguments->hGraph);
    if (graph && is_recorded && wants_split(graph, context) &&
        split_can_run_in(graph->split, handle) &&
        run_split(graph, call, handle, stream, &launch.split_result))
        return launch;

    contexts_note_stream(context, stream);
    if (!is_recorded && context->sampling.is_on)
        sampling_phases_interrupt(context);
    else if (is_recorded && graph)
        sampling_phases_begin_for_graph(context, graph);
    measure_begin_other_work(context, graph ? graph->waiting_kernels : WAITING_UNKNOWN_KERNELS);
    if (graph && is_recorded && !graph->tracing.first_launches)
        FOR_EACH (node, graph->listing.nodes)
            if (node->shape)
                region_note_range(node->shape);
    bool is_timed =
        tracing_begin_graph(call->thread, graph, call->data->correlationId, is_recorded);
    return (struct graph_launch){context, graph, is_recorded, is_timed, CUDA_SUCCESS};
}

static void before_launch(const struct call *call) {
    struct graph_launch launch = begin(call);
    CALL_REMEMBER(call, &launch);
}

static void after_launch(const struct call *call) {
    struct graph_launch launch;
    CALL_RECALL(call, &launch);
    if (launch.split_result != CUDA_SUCCESS)
        *(CUresult *)call->data->functionReturnValue = launch.split_result;
    if (launch.context)
        measure_end_other_work(launch.context);
    if (!launch.graph || !call->succeeded)
        return;
    tracing_end_graph(launch.graph, call->data->correlationId, launch.is_timed);
    if (!launch.is_recorded)
        return;
    launch.graph->last_launch_ns = clock_rough_ns();
    launch.graph->new_launches++;
    if (!launch.is_timed) {
        launch.graph->last_untraced_correlation = call->data->correlationId;
        launch.graph->new_untraced_launches++;
    }
}

const struct hook graph_launch_hooks[] = {
    {DRIVER_CALL_ON_STREAM(cuGraphLaunch), before_launch, after_launch},
    {0},
};
