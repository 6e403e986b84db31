/* Keeps other work out of a context while one launch is measured, since the collectors cover all
 * that runs there. Nobody waits without a limit: a call that gives up goes on, and is counted as an
 * intrusion, which spoils the measurement. */
#pragma once

#include "inject/state/contexts.h"

/* Around each of the program's calls that gives the context work and is not measured. The first
 * waits while the context is isolated. Otherwise neither takes a lock. */
void isolation_begin_call(struct isolation *isolation);
void isolation_end_call(struct isolation *isolation);

/* Inside a call, measured or not, that launches these kernels that can wait. */
static inline void isolation_note_waiting(struct isolation *isolation, uint64_t kernels) {
    if (kernels && kernels & ~isolation->waiting_kernels)
        isolation->waiting_kernels |= kernels;
}

/* After work that got into the context without isolation_begin_call. */
void isolation_note_intrusion(struct isolation *isolation);

/* The rest need the profiler lock. */

enum drained { DRAINED_IDLE, DRAINED_BUSY, DRAINED_FAULT };

/* Turns isolation on, and waits up to `limit_ns` for the context, which must be current, to fall
 * idle. Kernels that can wait get no longer than their allowance, and are charged if it runs out.
 */
enum drained isolation_drain(struct isolation *isolation, CUcontext context, int64_t limit_ns);

void isolation_set(struct isolation *isolation, enum isolation_state state);

/* As isolation_set with ISOLATION_PATCHED, for a launch that may take so long. */
void isolation_set_patched(struct isolation *isolation, int64_t launch_ns);

/* False if work that outlasted an earlier wait is still running, or so many waits have run out
 * lately that none should be tried for a while. */
bool isolation_is_worth_draining(struct isolation *isolation);

/* The kernels that can wait and may still be running. */
uint64_t isolation_waiting_kernels(const struct isolation *isolation);
