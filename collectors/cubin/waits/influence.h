/* Follows what a loop reads, through its data, its branches and its callees, to its exits. */
#pragma once

#include "collectors/cubin/waits/body.h"

/* What is kept of each function while a cubin's waits are looked for. */
struct function_state {
    unsigned polls; /* Those of enum poll that it or a callee has, less sleeps that are cleared. */
    bool is_visited, is_active, is_recursive;
    bool has_flow, has_body;
    struct flow flow;
    struct body body;
};

struct program {
    struct reader *reader;
    struct function_state *states; /* One for each function. */
};

/* Builds the flow when it is first asked for. NULL without resources, or for a branch
 * whose targets are not known. */
const struct flow *influence_flow(const struct program *program, int function);

/* Frees what was built for `state`. It is built again if needed. */
void influence_release(struct function_state *state);

/* 1 if a way out of `loop` depends on an instruction in it that is one of `polls`, 0 if none does,
 * or UNKNOWN. A ticket that has grown past a bound is no such dependence. With POLL_TICKET the
 * atomics that take tickets are followed, and without it they are left out if `is_queue`. */
int influence_reaches_exit(const struct program *program, int function, const struct body *loop,
                           unsigned polls, bool is_queue);
