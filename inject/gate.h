/* Keeps other work out of a context while one launch is measured, since counters and SASS metrics
 * cover all that runs there. Nobody waits without a limit: who gets through is counted instead. */
#pragma once

#include <cuda.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum gate_state {
    GATE_OPEN,
    GATE_CLOSED,
    GATE_PREPARING, /* Closed, while CUPTI starts. That waits for no kernel, but takes a second. */
    GATE_PATCHED,   /* Closed, while kernels are patched. Whatever got through would be, too. */
    GATE_OVERDUE,   /* Open, although a measurement has not ended. */
};

/* Zeroed, it is open. */
struct gate {
    _Atomic(enum gate_state) state;
    atomic_int calls_inside;
    _Atomic int64_t intrusions;
    _Atomic int64_t patched_grace_ns; /* How long a patched launch may take. */
    _Atomic uint64_t
        waiting_kernels; /* Those launched since `event` was recorded; see waiting.h. */

    /* For the thread that has the turn. */
    CUevent event;
    bool event_pending;
    uint64_t awaited_kernels; /* Those that can wait, and that `event` waits for. */
    int timeouts_in_a_row;
    int64_t rest_until_ns;
};

enum drained { DRAINED_IDLE, DRAINED_BUSY, DRAINED_FAULT };

/* Around each call that gives the context work. */
void gate_enter(struct gate *gate);
void gate_leave(struct gate *gate);

/* gate_enter, but it gives up where that would wait or intrude. */
bool gate_enter_if_open(struct gate *gate);

/* Before a launch of kernels that can wait, from inside the gate. */
static inline void gate_note_waiting(struct gate *gate, uint64_t kernels) {
    if (kernels && kernels & ~gate->waiting_kernels)
        gate->waiting_kernels |= kernels;
}

/* The kernels that can wait and may still be running. Needs the turn. */
static inline uint64_t gate_waiting_kernels(const struct gate *gate) {
    return gate->waiting_kernels | gate->awaited_kernels;
}

/* Closes the gate, and waits up to `limit_ns` for the context, which must be current, to fall idle.
 * Kernels that can wait get no longer than their allowance, and are charged if it runs out. */
enum drained gate_drain(struct gate *gate, CUcontext context, int64_t limit_ns);

/* Whether work that outlasted an earlier wait is still running. */
bool gate_is_stuck(struct gate *gate);

/* Whether so many waits have run out lately that none should be tried for a while. */
bool gate_is_resting(const struct gate *gate);
