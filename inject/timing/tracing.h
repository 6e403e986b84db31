/* Turns the trace on and off around the program's launches, as policy/trace_schedule.h decides,
 * and says what to expect of each. For the program's threads, inside a hook, but for the first two
 * functions. A launch takes a lock only if the trace must be switched. */
#pragma once

#include "inject/state/graphs.h"

/* Once the settings are read. On failure the root has the reason, and launches are only counted. */
void tracing_start(void);

/* For each of the writer's ticks: has the finished records delivered. */
void tracing_tick(void);

struct traced_launch {
    struct shape *shape;
    CUstream stream;
    uint32_t correlation;
    bool is_measured, is_skipped;
    bool is_dependent; /* It may start before the kernel ahead of it in its stream has ended. */
};

/* Before a recorded launch outside a graph. Says whether it will be traced. */
bool tracing_begin_launch(struct thread_state *thread, const struct traced_launch *launch);

/* Between these the trace is on whatever the budget, for PC sampling, beside which it could not be
 * turned on again. They nest. The first needs the profiler lock; any thread may call the second. */
void tracing_keep_on(void);
void tracing_let_go(void);

/* Before a launch that is not recorded. */
void tracing_suspend(void);

/* Before a launch of a graph, which is NULL if it is not known. Says whether it will be timed. */
bool tracing_begin_graph(struct thread_state *thread, struct graph *graph, uint32_t correlation,
                         bool is_recorded);

/* After one of a known graph that succeeded. */
void tracing_end_graph(struct graph *graph, uint32_t correlation, bool is_timed);

/* When a graph's kernels have changed: its next launches are traced, as its first were. */
void tracing_note_graph_changed(struct graph *graph);

/* Before a graph is instantiated or launched. See trace_include_copies for why. */
void tracing_include_copies(void);
