#include "inject/split.h"

#include <stdlib.h>

#include "inject/callbacks.h"
#include "inject/root.h"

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
    CUgraphExec nothing;
    ARRAY(struct step) steps;
};

struct edges {
    CUgraphNode *nodes, *from, *to;
    size_t node_count, count;
};

static bool read_edges(CUgraph graph, struct edges *edges) {
    const struct api *api = &root.api;
    if (api->cuGraphGetNodes(graph, NULL, &edges->node_count) || edges->node_count > MAX_NODES ||
        api->cuGraphGetEdges_v2(graph, NULL, NULL, NULL, &edges->count))
        return false;
    CUgraphEdgeData *kinds = calloc(edges->count + 1, sizeof *kinds);
    edges->nodes = calloc(edges->node_count + 2 * edges->count + 1, sizeof(CUgraphNode));
    bool read = kinds && edges->nodes;
    if (read) {
        edges->from = edges->nodes + edges->node_count;
        edges->to = edges->from + edges->count;
        read =
            !(edges->node_count && api->cuGraphGetNodes(graph, edges->nodes, &edges->node_count)) &&
            !(edges->count &&
              api->cuGraphGetEdges_v2(graph, edges->from, edges->to, kinds, &edges->count));
    }
    free(kinds);
    return read;
}

static bool is_ready(const struct edges *edges, CUgraphNode node) {
    for (size_t i = 0; i < edges->count; i++)
        if (edges->to[i] == node)
            return false;
    return true;
}

/* Takes the first node that depends on none that is left. */
static CUgraphNode take_ready(struct edges *edges) {
    size_t position = 0;
    while (position < edges->node_count && !is_ready(edges, edges->nodes[position]))
        position++;
    if (position == edges->node_count)
        return NULL;
    CUgraphNode node = edges->nodes[position];
    memmove(edges->nodes + position, edges->nodes + position + 1,
            (--edges->node_count - position) * sizeof(CUgraphNode));
    for (size_t i = 0; i < edges->count; i++)
        edges->to[i] = edges->from[i] == node ? NULL : edges->to[i];
    return node;
}

static bool add_steps(struct split *split, CUgraph graph, int depth) {
    struct edges edges = {0};
    bool added = depth < MAX_NESTING && read_edges(graph, &edges);
    while (added && edges.node_count) {
        struct step step = {.node = take_ready(&edges)};
        CUgraph child = NULL;
        added = step.node && root.api.cuGraphNodeGetType(step.node, &step.type) == CUDA_SUCCESS;
        if (added && step.type == CU_GRAPH_NODE_TYPE_GRAPH)
            added = root.api.cuGraphChildGraphNodeGetGraph(step.node, &child) == CUDA_SUCCESS &&
                    add_steps(split, child, depth + 1);
        else if (added && step.type != CU_GRAPH_NODE_TYPE_EMPTY)
            added = step.type <= CU_GRAPH_NODE_TYPE_MEMSET && ARRAY_PUSH(split->steps, step);
    }
    free(edges.nodes);
    return added;
}

/* Now, because the program may destroy its graph and go on using the handles. */
static bool name_originals(struct split *split, CUgraph graph) {
    struct edges edges = {0};
    bool named = read_edges(graph, &edges);
    for (size_t i = 0; named && i < edges.node_count; i++) {
        CUgraphNode copied = NULL;
        named =
            root.api.cuGraphNodeFindInClone(&copied, edges.nodes[i], split->copy) == CUDA_SUCCESS;
        FOR_EACH (step, split->steps)
            step->original = step->node == copied ? edges.nodes[i] : step->original;
    }
    free(edges.nodes);
    return named;
}

static bool copy_graph(struct split *split, CUgraph graph) {
    if (split->copy)
        root.api.cuGraphDestroy(split->copy);
    split->copy = NULL;
    split->steps.count = 0;
    return root.api.cuGraphClone(&split->copy, graph) == CUDA_SUCCESS &&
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
        root.api.cuGraphDestroy(split->copy);
    if (split->nothing)
        root.api.cuGraphExecDestroy(split->nothing);
    free(split->steps.items);
    free(split);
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
    return step && root.api.cuGraphKernelNodeSetParams(step->node, kernel) == CUDA_SUCCESS;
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
    launch->result =
        root.api.cuLaunchKernelEx(&launch->config, node->func ? node->func : (CUfunction)node->kern,
                                  node->kernelParams, node->kernelParams ? NULL : node->extra);
}

static CUresult run_kernel(CUgraphNode node, CUstream stream) {
    /* Of a node's attributes, only these two bear on its result. */
    static const CUlaunchAttributeID kept[] = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE,
                                               CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    CUlaunchAttribute attributes[COUNT_OF(kept)] = {0};
    struct kernel_launch launch = {0};
    const CUDA_KERNEL_NODE_PARAMS *size = &launch.node;
    launch.result = root.api.cuGraphKernelNodeGetParams(node, &launch.node);
    launch.config = (CUlaunchConfig){
        size->gridDimX,  size->gridDimY,       size->gridDimZ, size->blockDimX, size->blockDimY,
        size->blockDimZ, size->sharedMemBytes, stream,         attributes,      0};
    for (size_t i = 0; i < COUNT_OF(kept); i++) {
        CUlaunchAttribute *attribute = &attributes[launch.config.numAttrs];
        *attribute = (CUlaunchAttribute){.id = kept[i]};
        /* Both values start with a number that is 0 if the attribute is not set. */
        launch.config.numAttrs += root.api.cuGraphKernelNodeGetAttribute(
                                      node, kept[i], &attribute->value) == CUDA_SUCCESS &&
                                  attribute->value.cooperative;
    }
    if (launch.result == CUDA_SUCCESS)
        callbacks_as_program(launch_kernel, &launch);
    return launch.result;
}

struct graph_launch {
    CUgraphExec executable;
    CUstream stream;
    CUresult result;
};

static void launch_graph(void *opaque) {
    struct graph_launch *launch = opaque;
    launch->result = root.api.cuGraphLaunch(launch->executable, launch->stream);
}

static CUresult add_copy(CUgraph graph, const struct step *step, CUcontext context) {
    const struct api *api = &root.api;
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

/* As a graph of its own: a plain copy would read pageable memory at once, and not in its turn. */
static CUresult run_copy(const struct step *step, CUcontext context, CUstream stream) {
    const struct api *api = &root.api;
    CUgraph graph = NULL;
    struct graph_launch launch = {.stream = stream, .result = api->cuGraphCreate(&graph, 0)};
    if (launch.result != CUDA_SUCCESS)
        return launch.result;
    launch.result = add_copy(graph, step, context);
    if (launch.result == CUDA_SUCCESS)
        launch.result = api->cuGraphInstantiateWithFlags(&launch.executable, graph, 0);
    if (launch.result == CUDA_SUCCESS) {
        callbacks_as_program(launch_graph, &launch);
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
    if (!split->nothing && root.api.cuGraphCreate(&empty, 0) == CUDA_SUCCESS) {
        if (root.api.cuGraphInstantiateWithFlags(&split->nothing, empty, 0) != CUDA_SUCCESS)
            split->nothing = NULL;
        root.api.cuGraphDestroy(empty);
    }
    return split->nothing;
}
