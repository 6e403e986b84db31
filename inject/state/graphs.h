/* The program's executable graphs. Their nodes fire no launch callback, so a graph's kernel nodes
 * are listed when it is made, and its launches are added to their shapes from time to time.
 *
 * CUDA requires a program to serialise its calls on one executable graph. So only `listing`, which
 * other threads read to count launches, needs the root lock, and only to be changed. */
#pragma once

#include "inject/state/shapes.h"

struct listed_node {
    CUgraphNode handle; /* In the graph that was listed; for a child graph's, the child's node. */
    struct shape *shape;
    bool enabled;
};

/* The kernel nodes of a graph. Zeroed, it is empty. Free `nodes.items`. */
struct listing {
    ARRAY(struct listed_node) nodes;
    bool inexact; /* A launch may run other kernels than these. */
};

/* Written by timing/tracing.c, which explains decoys. Zeroed, the graph has never been traced. */
struct graph_tracing {
    int first_launches; /* How many have been traced since the graph last changed. */
    enum { LAST_NONE, LAST_TIMED, LAST_DECOY } last; /* The last launch that was traced. */
    uint32_t last_correlation;
    int64_t slots_before_last;
    int64_t slots_before_call, switches_before_call;
};

struct graph {
    CUgraphExec handle;
    struct listing listing;
    uint64_t waiting_kernels; /* Among its nodes; see waiting.h. */

    /* Launches that have not been added to the shapes yet. */
    _Atomic int64_t new_launches, new_untraced_launches, last_launch_ns;
    _Atomic uint32_t last_untraced_correlation;

    struct graph_tracing tracing;
    struct split *split; /* For --graphs split, or NULL; see hooks/split.h. */
    int split_launches;
    UT_hash_handle hh;
};

/* These take the root lock. */

/* NULL if it is not known. */
struct graph *graphs_find(CUgraphExec handle);

/* Whether the program has any. */
bool graphs_any(void);

/* The graph stays the caller's to free. False without memory. */
bool graphs_add(struct graph *graph);

/* Counts its last launches, and takes it out of the table if it is there. */
void graphs_remove(struct graph *graph);

/* These need it. They add the launches so far to the shapes: before a listing changes, and before
 * the shapes' counts are read. */
void graphs_count_launches(struct graph *graph);
void graphs_count_all_launches(void);
