#include "inject/gate.h"

#include "base/clock.h"
#include "inject/root.h"
#include "inject/turn.h"
#include "inject/waiting.h"

/* A context that is never idle then costs the program a tenth of its time at most. */
enum { TIMEOUTS_BEFORE_REST = 3, REST_DEADLINES = 10 };

static bool is_closed(enum gate_state state) {
    return state != GATE_OPEN && state != GATE_OVERDUE;
}

static int64_t grace_ns(const struct gate *gate, enum gate_state state) {
    return state == GATE_PREPARING ? LONGEST_PREPARATION_NS
           : state == GATE_PATCHED ? LONGEST_PREPARATION_NS + gate->patched_grace_ns
                                   : 0;
}

OFF_USUAL_PATH static void wait_or_intrude(struct gate *gate, enum gate_state state) {
    uint64_t hold = waiting_begin_hold();
    for (struct patience patience = turn_patience(); is_closed(state);) {
        gate->calls_inside--;
        bool waited = true;
        while (waited && is_closed(state = gate->state))
            waited = turn_wait(&patience, grace_ns(gate, state));
        gate->calls_inside++;
        state = gate->state;
        if (!waited)
            break;
    }
    if (state != GATE_OPEN)
        gate->intrusions++;
    waiting_end_hold(hold);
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

/* A capture or a context's end waits for a patched launch, but not for so long that it gives up. */
static bool must_give_way(const struct gate *gate, int64_t waited_ns) {
    return turn_is_wanted_back() &&
           (gate->state != GATE_PATCHED || waited_ns > LONGEST_PREPARATION_NS / 2);
}

static bool may_go_on(const struct gate *gate, int64_t started_ns, int64_t limit_ns) {
    clock_pause(started_ns);
    int64_t waited_ns = clock_now_ns() - started_ns;
    return waited_ns < limit_ns && !must_give_way(gate, waited_ns);
}

/* An event is polled, because no call that synchronises takes a time limit. */
static enum drained poll_event(struct gate *gate, int64_t started_ns, int64_t limit_ns) {
    CUresult result = root.api.cuEventQuery(gate->event);
    while (result == CUDA_ERROR_NOT_READY && may_go_on(gate, started_ns, limit_ns))
        result = root.api.cuEventQuery(gate->event);
    gate->event_pending = result == CUDA_ERROR_NOT_READY;
    if (!gate->event_pending)
        gate->awaited_kernels = 0;
    return gate->event_pending      ? DRAINED_BUSY
           : result == CUDA_SUCCESS ? DRAINED_IDLE
                                    : DRAINED_FAULT;
}

static int64_t allowed_ns(const struct gate *gate, int64_t limit_ns) {
    uint64_t kernels = gate_waiting_kernels(gate);
    int64_t allowance_ns = kernels ? waiting_allowance_ns(kernels) : limit_ns;
    return allowance_ns < limit_ns ? allowance_ns : limit_ns;
}

static enum drained wait_for_idle(struct gate *gate, CUcontext context, int64_t started_ns,
                                  int64_t limit_ns) {
    while (gate->calls_inside)
        if (!may_go_on(gate, started_ns, allowed_ns(gate, limit_ns)))
            return DRAINED_BUSY;
    /* Once a capture has begun, the event would invalidate it. */
    if (must_give_way(gate, clock_now_ns() - started_ns))
        return DRAINED_BUSY;
    gate->awaited_kernels |= atomic_exchange(&gate->waiting_kernels, 0);
    if ((!gate->event &&
         root.api.cuEventCreate(&gate->event, CU_EVENT_DISABLE_TIMING) != CUDA_SUCCESS) ||
        root.api.cuCtxRecordEvent(context, gate->event) != CUDA_SUCCESS)
        return DRAINED_FAULT;
    return poll_event(gate, started_ns, allowed_ns(gate, limit_ns));
}

bool gate_is_stuck(struct gate *gate) {
    return gate->event_pending && poll_event(gate, clock_now_ns(), 0) == DRAINED_BUSY;
}

bool gate_is_resting(const struct gate *gate) {
    return clock_now_ns() < gate->rest_until_ns;
}

enum drained gate_drain(struct gate *gate, CUcontext context, int64_t limit_ns) {
    if (gate->state != GATE_PATCHED)
        gate->state = GATE_CLOSED;
    int64_t started_ns = clock_now_ns();
    enum drained drained = wait_for_idle(gate, context, started_ns, limit_ns);
    if (drained != DRAINED_BUSY) {
        gate->timeouts_in_a_row = 0;
        return drained;
    }
    int64_t waited_ns = clock_now_ns() - started_ns;
    waiting_charge(gate_waiting_kernels(gate), waited_ns);
    if (waited_ns >= root.deadline_ns && ++gate->timeouts_in_a_row >= TIMEOUTS_BEFORE_REST)
        gate->rest_until_ns = clock_now_ns() + REST_DEADLINES * root.deadline_ns;
    return drained;
}
