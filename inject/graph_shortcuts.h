/* Lets a launch find its graph without the root's lock. A shortcut stays as it is until that graph
 * is removed, which the program may not do during a launch of it. */
#pragma once

#include <cuda.h>

struct graph;

/* NULL if there is none. */
struct graph *graph_shortcuts_get(CUgraphExec handle);

/* These need the root's lock. Where there is no room, a graph gets no shortcut. */
void graph_shortcuts_put(CUgraphExec handle, struct graph *graph);
void graph_shortcuts_remove(CUgraphExec handle);
