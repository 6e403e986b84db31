#include "inject/gate.h"

#include "base/clock.h"
#include "inject/root.h"
#include "inject/turn.h"

/* A context that is never idle then costs the program a tenth of its time at most. */
enum { TIMEOUTS_BEFORE_REST = 3, REST_DEADLINES = 10 };

static bool is_closed(enum gate_state state) {
    return state == GATE_CLOSED || state == GATE_PREPARING;
}

OFF_USUAL_PATH static void wait_or_intrude(struct gate *gate, enum gate_state state) {
    for (struct patience patience = turn_patience(); is_closed(state);) {
        gate->calls_inside--;
        bool waited = true;
        while (waited && is_closed(state = gate->state))
            waited = turn_wait(&patience, state == GATE_PREPARING);
        gate->calls_inside++;
        state = gate->state;
        if (!waited)
            break;
    }
    if (state != GATE_OPEN)
        gate->intrusions++;
}

void gate_enter(struct gate *gate) {
    gate->calls_inside++;
    enum gate_state state = gate->state;
    if (state != GATE_OPEN)
        wait_or_intrude(gate, state);
}

bool gate_enter_if_open(struct gate *gate) {
    gate->calls_inside++;
    if (USUALLY(gate->state == GATE_OPEN))
        return true;
    gate->calls_inside--;
    return false;
}

void gate_leave(struct gate *gate) {
    gate->calls_inside--;
}

static bool may_go_on(int64_t started_ns, int64_t limit_ns) {
    clock_pause(started_ns);
    return clock_now_ns() - started_ns < limit_ns && !turn_is_wanted_back();
}

/* An event is polled, because no call that synchronises takes a time limit. */
static enum drained poll_event(struct gate *gate, int64_t started_ns, int64_t limit_ns) {
    CUresult result = root.api.cuEventQuery(gate->event);
    while (result == CUDA_ERROR_NOT_READY && may_go_on(started_ns, limit_ns))
        result = root.api.cuEventQuery(gate->event);
    gate->event_pending = result == CUDA_ERROR_NOT_READY;
    return gate->event_pending      ? DRAINED_BUSY
           : result == CUDA_SUCCESS ? DRAINED_IDLE
                                    : DRAINED_FAULT;
}

static enum drained wait_for_idle(struct gate *gate, CUcontext context, int64_t limit_ns) {
    int64_t started_ns = clock_now_ns();
    while (gate->calls_inside)
        if (!may_go_on(started_ns, limit_ns))
            return DRAINED_BUSY;
    if (turn_is_wanted_back())
        return DRAINED_BUSY;
    if ((!gate->event &&
         root.api.cuEventCreate(&gate->event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) ||
        root.api.cuCtxRecordEvent(context, gate->event) != CUDA_SUCCESS)
        return DRAINED_FAULT;
    return poll_event(gate, started_ns, limit_ns);
}

bool gate_is_stuck(struct gate *gate) {
    return gate->event_pending && poll_event(gate, clock_now_ns(), 0) == DRAINED_BUSY;
}

bool gate_is_resting(const struct gate *gate) {
    return clock_now_ns() < gate->rest_until_ns;
}

enum drained gate_drain(struct gate *gate, CUcontext context, int64_t limit_ns) {
    gate->state = GATE_CLOSED;
    enum drained drained = wait_for_idle(gate, context, limit_ns);
    if (drained != DRAINED_BUSY)
        gate->timeouts_in_a_row = 0;
    else if (!turn_is_wanted_back() && ++gate->timeouts_in_a_row >= TIMEOUTS_BEFORE_REST)
        gate->rest_until_ns = clock_now_ns() + REST_DEADLINES * root.deadline_ns;
    return drained;
}
