/* A shape is a kernel with one grid, block and size of dynamic shared memory. Launches are counted,
 * timed and measured by shape. None is ever freed, so a pointer stays good.
 *
 * Each part of a shape is written from one folder. What is atomic is on the path of every launch,
 * and needs no lock; the rest needs the root lock. */
#pragma once

#include "inject/policy/estimate.h"
#include "inject/policy/slowdown.h"
#include "inject/state/kernels.h"

/* For any of the driver's structs that describe a launch. */
#define DIMENSIONS_OF(from)                                                         \
    ((struct dimensions){{(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},    \
                         {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ}, \
                         (from)->sharedMemBytes})

/* Written by hooks/, which counts the launches of a graph through graphs.h. */
struct shape_launches {
    /* Outside graphs. A launch adds to only one of them, since each atomic addition takes time. */
    _Atomic int64_t untraced, other;
    _Atomic uint32_t last_untraced_correlation;
    _Atomic int64_t last_ns;  /* By clock_rough_ns; in graphs too. */
    atomic_bool is_dependent; /* A launch could start before the one ahead of it had ended. */
    _Atomic(const char *) nvtx_range; /* Of the first launch; NULL before that. */

    int64_t in_graphs, untraced_in_graphs;
    bool is_inexact; /* A graph may have run it more or less often. */
};

/* Written by measure/. */
struct shape_measuring {
    /* While one of these holds, launches do not ask the policy. */
    atomic_bool is_done;
    atomic_bool is_postponed;                /* Until the writer's next tick. */
    _Atomic(const struct context *) done_in; /* Where a collector that it needs has failed. */
    atomic_int failed_starts;                /* In a row. */
    atomic_bool is_worth_own_phase; /* One launch is long enough to be sampled by itself. */

    struct progress progress;
    const struct counters_record *counters;
    const struct sass_record *sass;
    const struct explanation *refusals[COLLECTOR_COUNT]; /* Why it will not be tried. */
    const struct explanation *failures[COLLECTOR_COUNT]; /* Why its last try gave nothing. */
};

struct time_sum {
    int64_t launches, ns;
};

/* Written by timing/. */
struct shape_times {
    atomic_int first_launches; /* How many of its first plain launches have been traced. */
    atomic_bool is_long;       /* Tracing every launch of it costs next to nothing. */

    struct time_sum undisturbed;
    double undisturbed_ns_squared;
    int64_t longest_undisturbed_ns;
    struct time_sum marked;   /* Measured, skipped or stretched: used if there is no other time. */
    struct time_sum measured; /* Those marked ones that only a collector ran beside. */
    int64_t held_launches;    /* Their time was all a wait for a thread that the library held. */
    int64_t traced_in_graphs;
    int64_t launches_in_ended_gaps; /* The untraced ones that `estimate` has been told of. */
    struct slowdown slowdown;
    struct estimate estimate;
};

struct shape {
    /* Constant. */
    struct kernel *kernel;
    struct shape *next;      /* Of that kernel. */
    int64_t first_launch_ns; /* Or when its graph was made. */
    struct dimensions dimensions;
    int number;

    struct shape_launches launches;
    struct shape_measuring measuring;
    struct shape_times times;
    struct occupancy_record occupancy; /* Constant too. */
};

/* The shape of a launch, which is added on first sight. NULL if the handle is no kernel, or without
 * memory. For a shape that this thread has seen, it takes no lock and does not call the driver. */
struct shape *shapes_of_launch(struct thread_state *thread, struct context *context,
                               CUfunction handle, const struct dimensions *dimensions);

/* After the call that got a CUkernel's function in `module`, and after modules_watch. */
void shapes_note_module_of(CUkernel kernel, CUmodule module);

/* What a launch's handle stands for in the current context. The runtime launches by a CUkernel, and
 * converting that loads the module, as the launch would. */
bool shapes_identify(CUfunction handle, CUfunction *function, CUmodule *module,
                     const char **symbol);

/* Whether no launch in this context will be measured any more. */
static inline bool shapes_is_done(const struct shape *shape, const struct context *context) {
    return shape->measuring.is_done || shape->measuring.done_in == context;
}

static inline int64_t shapes_launches_outside_graphs(const struct shape *shape) {
    return shape->launches.untraced + shape->launches.other;
}

/* The rest need the root lock. */

/* For a launch that only the trace has shown. NULL without memory. */
struct shape *shapes_by_name(struct context *context, const char *symbol,
                             const struct dimensions *dimensions);

/* In the order of their first launches. NULL past the last. */
struct shape *shapes_numbered(size_t number);

/* Declares `shape`, which is each in turn. */
#define FOR_EACH_SHAPE(shape)                                  \
    for (struct shape * (shape) = shapes_numbered(0); (shape); \
         (shape) = shapes_numbered((size_t)(shape)->number + 1))

/* The launches that have gone untraced since the trace was last on. */
int64_t shapes_launches_in_open_gap(const struct shape *shape);

/* About how much GPU time the shape has had, counting one launch at least. Negative if none of its
 * launches has a time yet. */
double shapes_time_so_far_ns(const struct shape *shape);
