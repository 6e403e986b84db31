/* The driver's stream capture and graphs. Nodes fire no launch callback. */
#include <stdlib.h>

#include "tests/standin/standin.h"

enum { MAX_NODES = 1024 };

struct CUgraphNode_st {
    CUgraphNodeType type;
    CUfunction function;
    CUcontext context;
    struct shape shape;
    struct CUgraph_st *body;
    int rounds;
    bool is_disabled;
};

struct CUgraph_st {
    struct CUgraphNode_st nodes[MAX_NODES];
    size_t count;
    bool has_no_edges;
    const struct CUgraph_st *original;
    struct CUgraph_st *next;
};

struct CUgraphExec_st {
    struct CUgraph_st copy;
    struct graph_slots slots;
};

static struct CUgraph_st *graphs;

static void *new_graph(size_t bytes) {
    struct CUgraph_st *graph = gpu_need(calloc(1, bytes));
    gpu_lock();
    graph->next = graphs;
    graphs = graph;
    gpu_unlock();
    return graph;
}

bool graphs_capture(CUstream stream, CUfunction function, struct shape shape) {
    gpu_lock();
    struct CUgraph_st *graph = stream->capture;
    if (graph)
        graph->nodes[graph->count++] = (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_KERNEL,
                                                               .function = function,
                                                               .context = stream->context,
                                                               .shape = shape};
    gpu_unlock();
    return graph != NULL;
}

void graphs_end_captures(struct CUctx_st *context) {
    gpu_lock();
    for (int i = 0; i < STREAMS; i++)
        context->streams[i].capture = NULL;
    gpu_unlock();
}

void standin_remove_edges(CUgraph graph) {
    graph->has_no_edges = true;
}

void graphs_forbid_in_capture(const struct CUctx_st *context) {
    gpu_lock();
    for (int i = 0; i < STREAMS; i++)
        ((CUcontext)context)->streams[i].is_invalidated |= context->streams[i].capture != NULL;
    gpu_unlock();
}

static CUresult begin_capture(struct api_call *call, CUstream stream) {
    gpu_lock();
    stream->capture = new_graph(sizeof(struct CUgraph_st));
    stream->is_invalidated = false;
    gpu_unlock();
    return callbacks_exit(call, CUDA_SUCCESS);
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
    DRIVER_CALL(cuStreamBeginCapture_v2, stream, mode);
    return begin_capture(&call, stream);
}

CUresult standin_begin_recapture(CUstream stream) {
    struct api_call call;
    callbacks_enter(&call, RECAPTURE_CALLBACK_ID, &stream);
    return begin_capture(&call, stream);
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
    DRIVER_CALL(cuStreamEndCapture, stream, graph);
    gpu_lock();
    CUresult result = stream->is_invalidated ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
    *graph = stream->capture;
    stream->capture = NULL;
    gpu_unlock();
    return callbacks_exit(&call, result);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
    gpu_lock();
    bool is_named = stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
    *status = is_named && stream->capture ? CU_STREAM_CAPTURE_STATUS_ACTIVE
                                          : CU_STREAM_CAPTURE_STATUS_NONE;
    gpu_unlock();
    return CUDA_SUCCESS;
}

void standin_add_conditional(CUgraph graph, CUgraph body, int rounds) {
    graph->nodes[graph->count++] = (struct CUgraphNode_st){
        .type = CU_GRAPH_NODE_TYPE_CONDITIONAL, .body = body, .rounds = rounds};
}

CUresult cuGraphAddChildGraphNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                                  size_t count, CUgraph child) {
    (void)after, (void)count;
    *node = &graph->nodes[graph->count++];
    **node = (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_GRAPH, .body = child, .rounds = 1};
    return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count) {
    for (size_t i = 0; nodes && i < *count && i < graph->count; i++)
        nodes[i] = &graph->nodes[i];
    *count = graph->count;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode node, CUgraphNodeType *type) {
    *type = node->type;
    return CUDA_SUCCESS;
}

CUresult cuGraphChildGraphNodeGetGraph(CUgraphNode node, CUgraph *graph) {
    *graph = node->body;
    return node->type == CU_GRAPH_NODE_TYPE_GRAPH ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS *out) {
    const struct shape *shape = &node->shape;
    *out = (CUDA_KERNEL_NODE_PARAMS){node->function,      shape->grid[0],
                                     shape->grid[1],      shape->grid[2],
                                     shape->block[0],     shape->block[1],
                                     shape->block[2],     .sharedMemBytes = shape->shared_bytes,
                                     .ctx = node->context};
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel) {
    node->function = kernel->func;
    node->shape.grid[0] = kernel->gridDimX;
    return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeGetAttribute(CUgraphNode node, CUkernelNodeAttrID id,
                                       CUkernelNodeAttrValue *value) {
    if (id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
        value->priority = node->shape.priority;
    return id == CU_LAUNCH_ATTRIBUTE_PRIORITY || id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE
               ? CUDA_SUCCESS
               : CUDA_ERROR_INVALID_VALUE;
}

/* Each node depends on the one before. */
CUresult cuGraphGetEdges_v2(CUgraph graph, CUgraphNode *from, CUgraphNode *to,
                            CUgraphEdgeData *kinds, size_t *count) {
    *count = graph->count && !graph->has_no_edges ? graph->count - 1 : 0;
    for (size_t i = 0; from && i < *count; i++) {
        from[i] = &graph->nodes[i];
        to[i] = &graph->nodes[i + 1];
        kinds[i].type = to[i]->shape.is_dependent ? CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC : 0;
    }
    return CUDA_SUCCESS;
}

CUresult cuGraphCreate(CUgraph *graph, unsigned flags) {
    (void)flags;
    *graph = new_graph(sizeof **graph);
    return CUDA_SUCCESS;
}

CUresult cuGraphClone(CUgraph *copy, CUgraph graph) {
    cuGraphCreate(copy, 0);
    memcpy((*copy)->nodes, graph->nodes, sizeof graph->nodes);
    (*copy)->count = graph->count;
    (*copy)->has_no_edges = graph->has_no_edges;
    (*copy)->original = graph;
    return CUDA_SUCCESS;
}

CUresult cuGraphNodeFindInClone(CUgraphNode *found, CUgraphNode node, CUgraph copy) {
    *found = &copy->nodes[node - copy->original->nodes];
    return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
    graph->count = 0;
    return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
    DRIVER_CALL(cuGraphExecDestroy, executable);
    return callbacks_exit(&call, cuGraphDestroy(&executable->copy));
}

CUresult cuGraphAddMemsetNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMSET_NODE_PARAMS *fill,
                              CUcontext context) {
    (void)after, (void)count, (void)fill, (void)context;
    *node = &graph->nodes[graph->count++];
    **node = (struct CUgraphNode_st){.type = CU_GRAPH_NODE_TYPE_MEMSET};
    return CUDA_SUCCESS;
}

CUresult cuGraphMemsetNodeGetParams(CUgraphNode node, CUDA_MEMSET_NODE_PARAMS *fill) {
    *fill = (CUDA_MEMSET_NODE_PARAMS){0};
    return node->type == CU_GRAPH_NODE_TYPE_MEMSET ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

/* The stand-in's graphs hold no copies. */
CUresult cuGraphMemcpyNodeGetParams(CUgraphNode node, CUDA_MEMCPY3D *copy) {
    (void)node, (void)copy;
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuGraphAddMemcpyNode(CUgraphNode *node, CUgraph graph, const CUgraphNode *after,
                              size_t count, const CUDA_MEMCPY3D *copy, CUcontext context) {
    (void)node, (void)graph, (void)after, (void)count, (void)copy, (void)context;
    return CUDA_ERROR_NOT_SUPPORTED;
}

static void copy_nodes(struct CUgraphExec_st *executable, const struct CUgraph_st *graph) {
    for (size_t i = 0; i < graph->count; i++) {
        bool is_disabled = executable->copy.nodes[i].is_disabled;
        executable->copy.nodes[i] = graph->nodes[i];
        executable->copy.nodes[i].is_disabled = is_disabled;
    }
    executable->copy.count = graph->count;
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph, unsigned long long flags) {
    DRIVER_CALL(cuGraphInstantiateWithFlags, executable, graph, flags);
    *executable = new_graph(sizeof **executable);
    (*executable)->copy.original = graph;
    copy_nodes(*executable, graph);
    return callbacks_exit(&call, CUDA_SUCCESS);
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph,
                           CUgraphExecUpdateResultInfo *info) {
    DRIVER_CALL(cuGraphExecUpdate_v2, executable, graph, info);
    bool fits = graph->count == executable->copy.count;
    if (fits)
        copy_nodes(executable, graph);
    return callbacks_exit(&call, fits ? CUDA_SUCCESS : CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE);
}

static struct CUgraphNode_st *copy_of(CUgraphExec executable, CUgraphNode node) {
    return &executable->copy.nodes[node - executable->copy.original->nodes];
}

CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS *kernel) {
    DRIVER_CALL(cuGraphExecKernelNodeSetParams_v2, executable, node, kernel);
    return callbacks_exit(&call, cuGraphKernelNodeSetParams(copy_of(executable, node), kernel));
}

CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) {
    DRIVER_CALL(cuGraphNodeSetEnabled, executable, node, is_enabled);
    copy_of(executable, node)->is_disabled = !is_enabled;
    return callbacks_exit(&call, CUDA_SUCCESS);
}

static void run_nodes(const struct CUgraph_st *graph, CUstream stream, uint32_t correlation) {
    for (const struct CUgraphNode_st *node = graph->nodes; node < graph->nodes + graph->count;
         node++) {
        if (node->type == CU_GRAPH_NODE_TYPE_KERNEL && !node->is_disabled)
            launches_run(node->function, node->shape, stream, false, correlation, 1);
        for (int round = 0; round < node->rounds; round++)
            run_nodes(node->body, stream, correlation);
    }
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
    DRIVER_CALL(cuGraphLaunch, executable, stream);
    const struct CUgraph_st *graph = &arguments.hGraph->copy;
    bool has_fills = false;
    for (size_t i = 0; i < graph->count; i++)
        has_fills |= graph->nodes[i].type == CU_GRAPH_NODE_TYPE_MEMSET;
    trace_replay(&arguments.hGraph->slots, call.data.correlationId, has_fills);
    run_nodes(graph, stream, call.data.correlationId);
    return callbacks_exit(&call, CUDA_SUCCESS);
}
