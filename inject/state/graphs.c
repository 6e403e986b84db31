#include "inject/state/graphs.h"

#include "inject/state/root.h"

static struct graph *graphs;

struct graph *graphs_find(CUgraphExec handle) {
    struct graph *graph = NULL;
    root_lock();
    HASH_FIND_PTR(graphs, &handle, graph);
    root_unlock();
    return graph;
}

bool graphs_any(void) {
    root_lock();
    bool has_any = graphs != NULL;
    root_unlock();
    return has_any;
}

bool graphs_add(struct graph *graph) {
    root_lock();
    HASH_ADD_PTR(graphs, handle, graph);
    root_unlock();
    return HASH_ADDED(graph);
}

void graphs_remove(struct graph *graph) {
    root_lock();
    graphs_count_launches(graph);
    if (HASH_ADDED(graph))
        HASH_DEL(graphs, graph);
    root_unlock();
}

void graphs_count_launches(struct graph *graph) {
    assert(root_is_locked());
    int64_t launches = atomic_exchange(&graph->new_launches, 0);
    int64_t untraced = atomic_exchange(&graph->new_untraced_launches, 0);
    if (!launches && !untraced)
        return;
    FOR_EACH (node, graph->listing.nodes) {
        if (!node->shape || !node->enabled)
            continue;
        struct shape_launches *counts = &node->shape->launches;
        counts->in_graphs += launches;
        counts->untraced_in_graphs += untraced;
        counts->is_inexact |= graph->listing.inexact;
        if (graph->last_launch_ns > counts->last_ns)
            counts->last_ns = graph->last_launch_ns;
        if (untraced)
            counts->last_untraced_correlation = graph->last_untraced_correlation;
    }
}

void graphs_count_all_launches(void) {
    for (struct graph *graph = graphs; graph; graph = graph->hh.next)
        graphs_count_launches(graph);
}
