/* The kernels that have run, and their launch shapes. A kernel is its code on one device, whatever
 * handles it has had. Nothing here is ever freed, so a pointer stays good. */
#pragma once

#include "inject/contexts.h"

struct kernel {
    struct kernel_identity {
        int64_t key, device;
    } identity;
    const struct kernel_record *code;
    bool selected, communicates, has_sites;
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

    _Atomic int64_t launches; /* Outside graphs. */
    atomic_bool settled;      /* No launch needs to ask the policy any more. */

    /* Under the root's lock. */
    struct occupancy_record occupancy;
    int64_t graph_launches, traced_graph_launches;
    bool launches_inexact;
    int64_t timed_launches, timed_ns, marked_launches, marked_ns;
    double timed_ns_squared;
    struct progress progress;
    struct counters_record *counters;
    struct sass_record *sass;
    const char *counters_failure, *sass_failure, *sass_refusal;
};

/* The shape of a launch, which is made known on first sight. NULL if the handle is no kernel, or
 * without memory. For a shape that this thread has seen, it takes no lock. */
struct shape *catalog_shape(struct context *context, CUfunction handle,
                            const struct dimensions *dimensions);

/* The rest need the root's lock. */

/* For a launch that only the trace has shown. */
struct shape *catalog_shape_by_name(struct context *context, const char *symbol,
                                    const struct dimensions *dimensions);

/* NULL past the last. */
struct shape *catalog_shape_numbered(size_t number);
