#include "inject/hooks/split.h"

#include <stdlib.h>

#include "inject/hooks/graph_edges.h"
#include "inject/state/root.h"

/* Ordering takes nodes times edges at worst. */
enum { MAX_NODES = 20000, MAX_NESTING = 16 };

struct step {
    CUgraphNode node;     /* In the copy. */
    CUgraphNode original; /* As the program names it; NULL inside a child graph. */
    CUgraphNodeType type;
    bool is_disabled;
};

struct split {
    CUgraph copy;
    CUgraphExec empty_graph;
    ARRAY(struct step) steps;
    CUcontext context; /* Of its kernels, or NULL if the driver names none. */
    bool has_branches;
};

/* `is_met` says of each edge whether the node that it comes from has been taken. */
static bool is_ready(const struct edges *edges, const bool *is_met, CUgraphNode node) {
    for (size_t i = 0; i < edges->count; i++)
        if (edges->to[i] == node && !is_met[i])
            return false;
    return true;
}

/* Takes the first node that depends on none that is left. */
static CUgraphNode take_ready(struct edges *edges, bool *is_met) {
    size_t position = 0;
    while (position < edges->node_count && !is_ready(edges, is_met, edges->nodes[position]))
        position++;
    if (position == edges->node_count)
        return NULL;
    CUgraphNode node = edges->nodes[position];
    memmove(edges->nodes + position, edges->nodes + position + 1,
            (--edges->node_count - position) * sizeof(CUgraphNode));
    for (size_t i = 0; i < edges->count; i++)
        is_met[i] |= edges->from[i] == node;
    return node;
}

static bool has_edge(const struct edges *edges, CUgraphNode from, CUgraphNode to) {
    for (size_t i = 0; i < edges->count; i++)
        if (edges->from[i] == from && edges->to[i] == to)
            return true;
    return false;
}

/* A launch runs in the context of its stream, so all kernels must have been meant for one. */
static bool note_context(struct split *split, CUgraphNode node) {
    CUDA_KERNEL_NODE_PARAMS kernel = {0};
    if (root_api()->cuGraphKernelNodeGetParams(node, &kernel) != CUDA_SUCCESS)
        return false;
    split->context = split->context ? split->context : kernel.ctx;
    return !kernel.ctx || kernel.ctx == split->context;
}

static bool add_steps(struct split *split, CUgraph graph, int depth) {
    struct edges edges;
    bool *is_met = NULL;
    bool added = graph_edges_read(graph, &edges) && depth < MAX_NESTING &&
                 edges.node_count <= MAX_NODES &&
                 (is_met = calloc(edges.count + 1, sizeof *is_met));
    for (CUgraphNode previous = NULL; added && edges.node_count;) {
        struct step step = {.node = take_ready(&edges, is_met)};
        CUgraph child = NULL;
        split->has_branches |= previous && !has_edge(&edges, previous, step.node);
        previous = step.node;
        added = step.node &&
                root_api()->cuGraphNodeGetType(step.node, &step.type) == CUDA_SUCCESS &&
                (step.type != CU_GRAPH_NODE_TYPE_KERNEL || note_context(split, step.node));
        if (added && step.type == CU_GRAPH_NODE_TYPE_GRAPH)
            added = root_api()->cuGraphChildGraphNodeGetGraph(step.node, &child) == CUDA_SUCCESS &&
                    add_steps(split, child, depth + 1);
        else if (added && step.type != CU_GRAPH_NODE_TYPE_EMPTY)
            added = step.type <= CU_GRAPH_NODE_TYPE_MEMSET && ARRAY_PUSH(split->steps, step);
    }
    free(is_met);
    graph_edges_clear(&edges);
    return added;
}

/* Now, because the program may destroy its graph and go on using the handles. */
static bool name_originals(struct split *split, CUgraph graph) {
    struct edges edges;
    bool named = graph_edges_read(graph, &edges);
    for (size_t i = 0; named && i < edges.node_count; i++) {
        CUgraphNode copied = NULL;
        named = root_api()->cuGraphNodeFindInClone(&copied, edges.nodes[i], split->copy) ==
                CUDA_SUCCESS;
        FOR_EACH (step, split->steps)
            step->original = step->node == copied ? edges.nodes[i] : step->original;
    }
    graph_edges_clear(&edges);
    return named;
}

static bool copy_graph(struct split *split, CUgraph graph) {
    if (split->copy)
        root_api()->cuGraphDestroy(split->copy);
    split->copy = NULL;
    split->steps.count = 0;
    return root_api()->cuGraphClone(&split->copy, graph) == CUDA_SUCCESS &&
           add_steps(split, split->copy, 0);
}

struct split *split_create(CUgraph graph) {
    struct split *split = calloc(1, sizeof *split);
    if (split && copy_graph(split, graph) && name_originals(split, graph))
        return split;
    split_free(split);
    return NULL;
}

void split_free(struct split *split) {
    if (!split)
        return;
    if (split->copy)
        root_api()->cuGraphDestroy(split->copy);
    if (split->empty_graph)
        root_api()->cuGraphExecDestroy(split->empty_graph);
    free(split->steps.items);
    free(split);
}

bool split_has_branches(const struct split *split) {
    return split->has_branches;
}

bool split_can_run_in(const struct split *split, CUcontext context) {
    return !split->context || split->context == context;
}

bool split_update(struct split *split, CUgraph graph) {
    FOR_EACH (step, split->steps)
        if (step->is_disabled)
            return false;
    return copy_graph(split, graph);
}

static struct step *step_of(const struct split *split, CUgraphNode node) {
    FOR_EACH (step, split->steps)
        if (step->original == node)
            return step;
    return NULL;
}

bool split_set_kernel(struct split *split, CUgraphNode node,
                      const CUDA_KERNEL_NODE_PARAMS *kernel) {
    const struct step *step = step_of(split, node);
    return step && root_api()->cuGraphKernelNodeSetParams(step->node, kernel) == CUDA_SUCCESS;
}

bool split_set_enabled(struct split *split, CUgraphNode node, bool enabled) {
    struct step *step = step_of(split, node);
    if (step)
        step->is_disabled = !enabled;
    return step != NULL;
}

struct kernel_launch {
    CUDA_KERNEL_NODE_PARAMS node;
    CUlaunchConfig config;
    CUresult result;
};

static void launch_kernel(void *opaque) {
    struct kernel_launch *launch = opaque;
    const CUDA_KERNEL_NODE_PARAMS *node = &launch->node;
    launch->result = root_api()->cuLaunchKernelEx(
        &launch->config, node->func ? node->func : (CUfunction)node->kern, node->kernelParams,
        node->kernelParams ? NULL : node->extra);
}

/* An attribute that is not set reads as zeros, which a launch would take at their word. But without
 * these two, it would have those of its stream. */
static bool is_passed_on(const CUlaunchAttribute *attribute) {
    static const char zeros[sizeof attribute->value];
    return attribute->id == CU_LAUNCH_ATTRIBUTE_ACCESS_POLICY_WINDOW ||
           attribute->id == CU_LAUNCH_ATTRIBUTE_MEM_SYNC_DOMAIN ||
           memcmp(attribute->value.pad, zeros, sizeof zeros) != 0;
}

static CUresult run_kernel(CUgraphNode node, CUstream stream) {
    /* Each id is asked for, so that those of a newer driver are kept too. */
    enum { ATTRIBUTE_IDS = 32 };
    CUlaunchAttribute attributes[ATTRIBUTE_IDS];
    struct kernel_launch launch = {0};
    const CUDA_KERNEL_NODE_PARAMS *size = &launch.node;
    launch.result = root_api()->cuGraphKernelNodeGetParams(node, &launch.node);
    launch.config = (CUlaunchConfig){
        size->gridDimX,  size->gridDimY,       size->gridDimZ, size->blockDimX, size->blockDimY,
        size->blockDimZ, size->sharedMemBytes, stream,         attributes,      0};
    for (CUlaunchAttributeID id = 1; id < (CUlaunchAttributeID)ATTRIBUTE_IDS; id++) {
        CUlaunchAttribute *attribute = &attributes[launch.config.numAttrs];
        memset(attribute, 0, sizeof *attribute);
        attribute->id = id;
        launch.config.numAttrs += root_api()->cuGraphKernelNodeGetAttribute(
                                      node, id, &attribute->value) == CUDA_SUCCESS &&
                                  is_passed_on(attribute);
    }
    if (launch.result == CUDA_SUCCESS)
        threads_run_as_program(launch_kernel, &launch);
    return launch.result;
}

struct graph_launch {
    CUgraphExec executable;
    CUstream stream;
    CUresult result;
};

static void launch_graph(void *opaque) {
    struct graph_launch *launch = opaque;
    launch->result = root_api()->cuGraphLaunch(launch->executable, launch->stream);
}

static CUresult add_copy(CUgraph graph, const struct step *step, CUcontext context) {
    const struct api *api = root_api();
    CUDA_MEMCPY3D copy = {0};
    CUDA_MEMSET_NODE_PARAMS fill = {0};
    CUgraphNode added = NULL;
    bool is_copy = step->type == CU_GRAPH_NODE_TYPE_MEMCPY;
    CUresult result = is_copy ? api->cuGraphMemcpyNodeGetParams(step->node, &copy)
                              : api->cuGraphMemsetNodeGetParams(step->node, &fill);
    if (result != CUDA_SUCCESS)
        return result;
    return is_copy ? api->cuGraphAddMemcpyNode(&added, graph, NULL, 0, &copy, context)
                   : api->cuGraphAddMemsetNode(&added, graph, NULL, 0, &fill, context);
}

/* As a graph of its own: a plain copy would read pageable memory at once, and not in stream order.
 */
static CUresult run_copy(const struct step *step, CUcontext context, CUstream stream) {
    const struct api *api = root_api();
    CUgraph graph = NULL;
    struct graph_launch launch = {.stream = stream, .result = api->cuGraphCreate(&graph, 0)};
    if (launch.result != CUDA_SUCCESS)
        return launch.result;
    launch.result = add_copy(graph, step, context);
    if (launch.result == CUDA_SUCCESS)
        launch.result = api->cuGraphInstantiateWithFlags(&launch.executable, graph, 0);
    if (launch.result == CUDA_SUCCESS) {
        threads_run_as_program(launch_graph, &launch);
        api->cuGraphExecDestroy(launch.executable);
    }
    api->cuGraphDestroy(graph);
    return launch.result;
}

CUresult split_run(const struct split *split, CUcontext context, CUstream stream) {
    CUresult result = CUDA_SUCCESS;
    FOR_EACH (step, split->steps)
        if (result == CUDA_SUCCESS && !step->is_disabled)
            result = step->type == CU_GRAPH_NODE_TYPE_KERNEL ? run_kernel(step->node, stream)
                                                             : run_copy(step, context, stream);
    return result;
}

CUgraphExec split_substitute(struct split *split) {
    CUgraph empty = NULL;
    if (!split->empty_graph && root_api()->cuGraphCreate(&empty, 0) == CUDA_SUCCESS) {
        if (root_api()->cuGraphInstantiateWithFlags(&split->empty_graph, empty, 0) != CUDA_SUCCESS)
            split->empty_graph = NULL;
        root_api()->cuGraphDestroy(empty);
    }
    return split->empty_graph;
}
