#include "tools/ptx/ptx_flow.h"

#include <stdlib.h>

#include "tools/common/memory.h"

static struct ptx_flow_node *node_at(struct ptx_flow *flow, int node) {
    while (flow->nodes.count <= (size_t)node)
        memory_check(ARRAY_PUSH(flow->nodes, (struct ptx_flow_node){0}));
    return &flow->nodes.items[node];
}

void ptx_flow_connect(struct ptx_flow *flow, int from, int to) {
    struct ptx_flow_node *node = node_at(flow, from);
    memory_check(ARRAY_PUSH(flow->edges, (struct ptx_flow_edge){to, node->last_edge}));
    node->last_edge = flow->edges.count;
}

void ptx_flow_mark(struct ptx_flow *flow, int node) {
    ARRAY(int) pending = {0};
    memory_check(ARRAY_PUSH(pending, node));
    while (pending.count) {
        struct ptx_flow_node *next = node_at(flow, pending.items[--pending.count]);
        for (size_t edge = next->is_marked ? 0 : next->last_edge; edge;
             edge = flow->edges.items[edge - 1].edge_before)
            memory_check(ARRAY_PUSH(pending, flow->edges.items[edge - 1].to));
        next->is_marked = true;
    }
    free(pending.items);
}

bool ptx_flow_is_marked(const struct ptx_flow *flow, int node) {
    return node >= 0 && (size_t)node < flow->nodes.count && flow->nodes.items[node].is_marked;
}

void ptx_flow_free(struct ptx_flow *flow) {
    free(flow->nodes.items);
    free(flow->edges.items);
}
