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
    GATE_OVERDUE,   /* Open, although a measurement has not ended. */
};

/* Zeroed, it is open. */
struct gate {
    _Atomic(enum gate_state) state;
    atomic_int calls_inside;
    _Atomic int64_t intrusions;

    /* For the thread that has the turn. */
    CUevent event;
    bool event_pending;
    int timeouts_in_a_row;
    int64_t rest_until_ns;
};

enum drained { DRAINED_IDLE, DRAINED_BUSY, DRAINED_FAULT };

/* Around each call that gives the context work. */
void gate_enter(struct gate *gate);
void gate_leave(struct gate *gate);

/* gate_enter, but it gives up where that would wait or intrude. */
bool gate_enter_if_open(struct gate *gate);

/* Closes the gate, and waits up to `limit_ns` for the context, which must be current, to fall idle.
 */
enum drained gate_drain(struct gate *gate, CUcontext context, int64_t limit_ns);

/* Whether work that outlasted an earlier wait is still running. */
bool gate_is_stuck(struct gate *gate);

/* Whether so many waits have run out lately that none should be tried for a while. */
bool gate_is_resting(const struct gate *gate);
