/* A kernel's outlines joined by its calls, with how often the samples say each instruction ran. */
#pragma once

#include "schema/records.h"

/* An instruction that an outline holds. */
struct spot {
    int function;
    uint32_t step;
};

struct spots {
    ARRAY(struct spot) list;
};

struct graph_function {
    size_t first_step;    /* The kernel's instructions are numbered through all its functions. */
    struct spots callers; /* The calls that name it. */
    struct spots returns;
};

struct graph_start {
    uint64_t address; /* The section, then the offset. */
    int function;
};

struct graph {
    const struct kernel_record *kernel;
    struct graph_function *functions;
    struct graph_start *starts; /* One for each function, by address. */
    size_t step_count;
    double *issued; /* By number: the mean of the `selected` samples over the basic block. */
    struct spots pointer_calls; /* The indirect calls with more than one possible target, */
    ARRAY(int) pointer_targets; /* and the functions whose address is taken. */
};

/* False without memory. Release `graph` with graph_clear, also after a failure. */
bool graph_build(struct graph *graph, const struct kernel_record *kernel,
                 const struct pc_samples *samples, size_t count);
void graph_clear(struct graph *graph);

/* False if no outline holds the instruction. Takes any numbers. */
bool graph_find(const struct graph *graph, int function, uint32_t offset, struct spot *spot);

/* The instruction just before a sampled one in its section, which may be another function's. Once
 * a warp issues an instruction, its samples show at the next address, even if it jumps away. */
bool graph_find_before(const struct graph *graph, const struct pc_samples *at, struct spot *spot);

uint32_t graph_offset(const struct graph *graph, struct spot spot);

/* The jumps that land on `spot`: sets `first` and returns how many. */
size_t graph_jumps_to(const struct graph *graph, struct spot spot,
                      const struct outline_jump **first);

/* The call that returns to `spot`, or NULL. */
const struct call_record *graph_call_before(const struct graph *graph, struct spot spot);

/* The functions that `call` may enter: sets `first` and returns how many. */
size_t graph_callees(const struct graph *graph, const struct call_record *call, const int **first);

/* The calls that may enter `function`. */
size_t graph_caller_count(const struct graph *graph, int function);
struct spot graph_caller(const struct graph *graph, int function, size_t i);

static inline size_t graph_number(const struct graph *graph, struct spot spot) {
    return graph->functions[spot.function].first_step + spot.step;
}

static inline struct outline_step graph_step(const struct graph *graph, struct spot spot) {
    return graph->kernel->functions.items[spot.function].outline.steps[spot.step];
}

static inline double graph_issued(const struct graph *graph, struct spot spot) {
    return graph->issued[graph_number(graph, spot)];
}
