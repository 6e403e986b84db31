/* The builds of one kernel that a trial runs: the shipped one, and each variant in a module of its
 * own. A variant has its own copy of each __device__ and __constant__ variable. */
#pragma once

#include "inject/policy/turns.h"
#include "inject/replay/allocations.h"
#include "inject/replay/launch.h"
#include "inject/replay/queue.h"
#include "inject/state/shapes.h"
#include "schema/trials.h"

enum { SHIPPED = -1 };

struct build {
    int variant; /* Its number, or SHIPPED. */
    CUmodule module;
    CUfunction function;
    CUdeviceptr *variables; /* One for each of the shipped module's; 0 where it has none. */
    struct variant_outcome *outcome; /* NULL for the shipped build. */
    struct turns turns;
};

/* Zeroed, it is empty. Release it with builds_clear, also after a failure. */
struct builds {
    CUfunction shipped_function;      /* The program's handle, as a CUfunction. */
    struct allocation_list variables; /* The shipped module's. */
    ARRAY(struct build) all;          /* The shipped one first. */
};

/* Loads the variants that `folder` has of the shape's kernel. One that does not load gets its
 * reason in `outcome`, and is left out. The context must be current. */
bool builds_load(struct builds *builds, const char *folder, const struct context *context,
                 const struct shape *shape, const struct program_launch *launch,
                 struct trial_outcome *outcome, struct reason *why);
void builds_clear(struct builds *builds);

enum variables_direction { INTO_VARIANT, FROM_VARIANT };

/* Queues copies between the variables of the shipped module and those of a variant. */
bool builds_copy_variables(const struct builds *builds, const struct build *build,
                           enum variables_direction direction, const struct queue *queue,
                           struct reason *why);
