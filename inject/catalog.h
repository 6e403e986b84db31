/* The kernels that have run, and their launch shapes. A kernel is its code on one device, whatever
 * handles it has had. Nothing here is ever freed, so a pointer stays good. */
#pragma once

#include "inject/caller.h"
#include "inject/contexts.h"
#include "inject/estimate.h"
#include "inject/precision.h"
#include "inject/slowdown.h"

/* So many plain launches of a shape are traced whatever the budget. */
enum { FIRST_TIMED_LAUNCHES = 3 };

/* For any of the driver's structs that describe a launch. */
#define DIMENSIONS_OF(from)                                                         \
    ((struct dimensions){{(from)->gridDimX, (from)->gridDimY, (from)->gridDimZ},    \
                         {(from)->blockDimX, (from)->blockDimY, (from)->blockDimZ}, \
                         (from)->sharedMemBytes})

struct kernel {
    struct kernel_identity {
        int64_t key, device;
    } identity;
    const struct kernel_record *code;
    bool selected, communicates, has_sites;
    uint64_t waiting_set; /* 0 if it cannot wait; see waiting.h. */
    _Atomic int64_t skipped;
    _Atomic(struct shape *) shapes, other_shapes;
    atomic_int shape_count;

    struct line_table_record *lines; /* Its module's, until the writer takes it. */
    bool stored;                     /* The writer's. */
    UT_hash_handle hh;
};

struct shape {
    struct kernel *kernel;
    struct shape *next;
    struct dimensions dimensions;
    int number;
    bool is_passed_over; /* It is never offered to the collectors. */

    /* Outside graphs. A launch adds to one of them, since each locked add takes time. */
    _Atomic int64_t untraced_launches, other_launches;
    atomic_bool settled;                        /* No launch needs to ask the policy any more. */
    _Atomic(const struct context *) settled_in; /* Nor in this context, where a collector failed. */
    atomic_bool is_postponed;                   /* Nor until the writer's next tick. */
    atomic_int refusals;                        /* Measurements in a row that could not start. */

    atomic_int first_launches;
    atomic_bool is_long;      /* Tracing every launch of it costs next to nothing. */
    atomic_bool is_dependent; /* A launch could start before the one ahead of it had ended. */
    _Atomic uint32_t last_untraced_correlation;
    _Atomic(const char *) nvtx_range; /* NULL before its first launch. */

    /* Under the root's lock. */
    struct occupancy_record occupancy;
    int64_t graph_launches, traced_graph_launches, untraced_graph_launches;
    int64_t ended_gap_launches;
    bool launches_inexact;
    int64_t timed_launches, timed_ns, marked_launches, marked_ns;
    int64_t longest_timed_ns, held_launches;
    double timed_ns_squared;
    struct slowdown slowdown;
    struct estimate estimate;
    struct spread spread;
    struct progress progress;
    struct counters_record *counters;
    struct sass_record *sass;
    const char *counters_failure, *sass_failure, *sass_refusal;
};

/* The shape of a launch, which is made known on first sight. NULL if the handle is no kernel, or
 * without memory. For a shape that this thread has seen, it takes no lock. */
struct shape *catalog_shape(struct caller *caller, struct context *context, CUfunction handle,
                            const struct dimensions *dimensions);

/* The sizes that a launch of `kernel` runs with, which the trace shows, where it was given these.
 */
struct dimensions catalog_dimensions_as_run(const struct kernel *kernel, struct dimensions given);

static inline bool catalog_is_settled(const struct shape *shape, const struct context *context) {
    return shape->settled || shape->settled_in == context;
}

/* Makes the shapes that a failed collector has settled ask the policy again. */
void catalog_reconsider(void);

/* Makes those that were postponed ask it again. */
void catalog_end_postponements(void);

/* Of all shapes, outside graphs. */
int64_t catalog_launches(void);

/* Before each launch: keeps the NVTX range of the first. */
void catalog_note_range(struct shape *shape);

/* Outside graphs. */
static inline int64_t catalog_launches_of(const struct shape *shape) {
    return shape->untraced_launches + shape->other_launches;
}

/* After a launch outside a graph that is left to the estimate. */
static inline void catalog_count_untraced(struct shape *shape, uint32_t correlation) {
    atomic_store_explicit(&shape->last_untraced_correlation, correlation, memory_order_relaxed);
    shape->untraced_launches++;
}

/* The rest need the root's lock. */

/* The launches that were left to the estimate since the trace was last on. */
static inline int64_t catalog_open_gap(const struct shape *shape) {
    return shape->untraced_launches + shape->untraced_graph_launches - shape->ended_gap_launches;
}

/* About how much GPU time the shape has had, counting one launch at least. Negative if none of its
 * launches has a time yet. */
double catalog_time_so_far_ns(const struct shape *shape);

/* For a launch that only the trace has shown. */
struct shape *catalog_shape_by_name(struct context *context, const char *symbol,
                                    const struct dimensions *dimensions);

/* NULL past the last. */
struct shape *catalog_shape_numbered(size_t number);
