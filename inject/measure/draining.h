/* Brings a context to rest, which every use of a collector needs, and ends the measurement that is
 * open there. */
#pragma once

#include "inject/measure/isolation.h"

/* Takes the profiler lock, as profiler_lock_take does. Until draining_unlock, the time is charged
 * to the budget. */
bool draining_lock(bool wait);

/* Ends the context's isolation, and releases the lock. */
void draining_unlock(struct context *context);

/* The rest need that lock. */

enum urgency {
    URGENCY_ROUTINE, /* No wait if the context has lately stayed busy, or the budget is spent. */
    URGENCY_LAST,    /* The context or the process is ending: one deadline, whatever has been. */
};

/* Waits for the context, which must be current, and leaves it isolated. Unless it stays busy, a
 * measurement that had outlasted its wait is ended. */
enum drained draining_wait(struct context *context, enum urgency urgency);

/* The same, right after the measured launch and for as long as its collector allows. If the
 * context stays busy, the measurement stays open. */
enum drained draining_wait_for_launch(struct context *context);

/* These make the context current themselves, and end its isolation. */

/* Reads the results that wait, unless the context stays busy. */
void draining_read_results(struct context *context, enum urgency urgency);

/* Reads them, and stops the collectors. False, with nothing done, unless the context falls idle. */
bool draining_stop_collectors(struct context *context);

/* The same for the other contexts that would keep this collector from running. False if one of them
 * stays busy. */
bool draining_stop_other_contexts(const struct context *context, const struct collector *collector);
