/* Taint analysis: follows the values that a loop polls, through its data, its branches and its
 * callees, to see whether they decide when it exits. A ticket is the index that an atomic
 * addition takes from a work queue. */
#pragma once

#include "collectors/cubin/waits/body.h"

/* What is kept of each function while a cubin's waits are looked for. */
struct function_state {
    unsigned polls; /* Those of enum poll that it or a callee has, less harmless sleeps. */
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

/* 1 if an exit of `loop` depends on one of its instructions of the kinds in `polls`, 0 if none
 * does, or UNKNOWN. Leaving because a ticket has grown past a bound does not count: every queue
 * ends so. With POLL_TICKET it follows the atomics that take tickets; otherwise it ignores them
 * if `is_queue`. */
int influence_reaches_exit(const struct program *program, int function, const struct body *loop,
                           unsigned polls, bool is_queue);
