/* The kernels that have been launched. A kernel is its code on one device, whatever handles it has
 * had. None is ever freed, so a pointer stays good. */
#pragma once

#include "inject/state/contexts.h"

struct kernel {
    /* Constant. */
    struct kernel_identity {
        int64_t key, device;
    } identity;
    const struct kernel_record *code;
    const struct line_table_record *lines; /* Its module's, if it is that module's first kernel. */
    bool is_selected;                      /* By --kernel. */
    bool communicates;                     /* By its name, it may wait for other GPUs. */
    bool requires_block;  /* A copy from `code`, which a launch need not touch then. */
    uint64_t waiting_set; /* 0 if it cannot wait; see waiting.h. */

    /* shapes.c adds to these under the root lock, and reads them without. */
    _Atomic(struct shape *) shapes;
    _Atomic(struct shape *) other_shapes; /* One for all that are past --max-shapes, or unknown. */
    atomic_int shape_count;

    _Atomic int64_t skipped_launches; /* The hooks count them, for --skip. */

    /* The writer's: the numbers of the last stores that got its code and its lines. */
    int code_stored_in, lines_stored_in;

    UT_hash_handle hh;
};

/* The kernel of this name in a module, which is described on first sight. The handle and
 * `attributes` are NULL where only the trace has shown it. NULL without memory. Needs the root
 * lock. */
struct kernel *kernels_get(const struct context *context, CUmodule module_handle,
                           const char *symbol, const struct function_attributes *attributes);

/* The sizes with which a launch runs, and which the trace shows, where the program gave these. */
struct dimensions kernels_dimensions_as_run(const struct kernel *kernel, struct dimensions given);
