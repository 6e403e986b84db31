#include "inject/hooks/graph_edges.h"

#include <stdlib.h>

#include "inject/state/root.h"

bool graph_edges_read(CUgraph graph, struct edges *edges) {
    const struct api *api = root_api();
    *edges = (struct edges){0};
    if (api->cuGraphGetNodes(graph, NULL, &edges->node_count) ||
        api->cuGraphGetEdges_v2(graph, NULL, NULL, NULL, &edges->count))
        return false;
    edges->kinds = calloc(edges->count + 1, sizeof *edges->kinds);
    edges->nodes = calloc(edges->node_count + 2 * edges->count + 1, sizeof(CUgraphNode));
    if (!edges->kinds || !edges->nodes)
        return false;
    edges->from = edges->nodes + edges->node_count;
    edges->to = edges->from + edges->count;
    return !(edges->node_count && api->cuGraphGetNodes(graph, edges->nodes, &edges->node_count)) &&
           !(edges->count &&
             api->cuGraphGetEdges_v2(graph, edges->from, edges->to, edges->kinds, &edges->count));
}

void graph_edges_clear(struct edges *edges) {
    free(edges->nodes);
    free(edges->kinds);
}
