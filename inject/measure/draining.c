#include "inject/measure/draining.h"

#include "base/clock.h"
#include "inject/measure/choice.h"
#include "inject/measure/collectors.h"
#include "inject/measure/spending.h"
#include "inject/policy/sampling_plan.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"
#include "inject/timing/times.h"

bool draining_lock(bool wait) {
    bool is_taken = profiler_lock_take(wait);
    if (is_taken)
        spending_begin();
    return is_taken;
}

static void end_isolation(struct context *context) {
    isolation_set(&context->isolation,
                  context->measuring.open.shape ? ISOLATION_OVERDUE : ISOLATION_OFF);
}

/* A context that ended while this thread had the lock could not be stopped then. */
static void stop_destroyed_contexts(void) {
    for (struct context *context = contexts_all(); context; context = context->next) {
        if (atomic_exchange(&context->measuring.awaits_stop, false)) {
            context->measuring.is_destroyed = true;
            collectors_stop(context);
        }
    }
}

void draining_unlock(struct context *context) {
    stop_destroyed_contexts();
    end_isolation(context);
    spending_end();
    profiler_lock_release();
}

/* NULL if the open measurement covered its launch and nothing else. */
static const struct explanation *why_spoiled(const struct context *context, enum drained drained,
                                             bool is_overdue) {
    const struct measurement *open = &context->measuring.open;
    if (open->launch_failed)
        return explain(REASON_LAUNCH_FAILED);
    if (drained == DRAINED_FAULT)
        return explain(REASON_GPU_FAILED);
    if (context->isolation.intrusions != open->intrusions_before)
        return explain(is_overdue ? REASON_JOINED_AFTER_DEADLINE : REASON_JOINED);
    if (is_overdue && open->shape->kernel->waiting_set)
        return explain(REASON_WAITED_PAST_DEADLINE);
    return NULL;
}

/* For a context that has nothing left to run. */
static void end_measurement(struct context *context, enum drained drained, bool is_overdue) {
    struct measurement *open = &context->measuring.open;
    struct progress *progress = &open->shape->measuring.progress;
    bool was_patched = collector_table[open->collector].patches_code;
    int64_t waited_ns = clock_now_ns() - open->launched_ns;
    const struct explanation *spoiled = why_spoiled(context, drained, is_overdue);
    const struct explanation *failure = collectors_end(context, spoiled);
    context->measuring.launches_at_last_use = UNKNOWN;
    context->measuring.last_measured_ns = clock_now_ns();

    root_lock();
    progress->has_result[open->collector] |= !failure;
    progress->outlasted_deadline |= is_overdue && failure;
    if (was_patched)
        times_note_patched_time(open->shape, is_overdue ? 0 : waited_ns);
    else if (!spoiled)
        progress->alone_ns = waited_ns;
    open->shape->measuring.is_worth_own_phase =
        sampling_plan_is_worth_own_phase(progress->alone_ns);
    root_unlock();
    choice_note_outcome(context, open->shape, open->collector, failure);
    open->shape = NULL;
}

static enum drained drain(struct context *context, int64_t limit_ns, bool is_overdue) {
    const struct measurement *open = &context->measuring.open;
    int64_t started_ns = clock_now_ns();
    enum drained drained = isolation_drain(&context->isolation, context->handle, limit_ns);
    if (drained == DRAINED_BUSY)
        return drained;
    /* The time in which the GPU did the program's own work, at its own speed, cost it nothing. */
    if (!open->shape || !collector_table[open->collector].patches_code)
        spending_excuse(clock_now_ns() - started_ns);
    if (open->shape)
        end_measurement(context, drained, is_overdue);
    return drained;
}

enum drained draining_wait(struct context *context, enum urgency urgency) {
    if (urgency == URGENCY_LAST)
        return drain(context, root.deadline_ns, true);
    if (!isolation_is_worth_draining(&context->isolation))
        return DRAINED_BUSY;
    return drain(context, spending_has_any_left() ? root.deadline_ns : 0, true);
}

enum drained draining_wait_for_launch(struct context *context) {
    return drain(context, context->measuring.open.wait_limit_ns, false);
}

void draining_read_results(struct context *context, enum urgency urgency) {
    bool switched = contexts_make_current(context->handle);
    if (draining_wait(context, urgency) != DRAINED_BUSY)
        collectors_read(context);
    contexts_note_stack_limit(context);
    contexts_restore_current(switched);
    end_isolation(context);
}

bool draining_stop_collectors(struct context *context) {
    bool switched = contexts_make_current(context->handle);
    bool is_idle = draining_wait(context, URGENCY_ROUTINE) == DRAINED_IDLE;
    if (is_idle) {
        collectors_read(context);
        collectors_stop(context);
    }
    contexts_restore_current(switched);
    end_isolation(context);
    return is_idle;
}

/* One context of a GPU at a time can have its counters. And patching turns the process's trace off,
 * which could not be undone while any GPU is sampled. */
static bool stands_in_the_way(const struct context *other, const struct context *context,
                              const struct collector *collector) {
    if (other->device == context->device)
        return other->measuring.counters || other->sampling.is_on;
    return other->sampling.is_on && collector->patches_code;
}

bool draining_stop_other_contexts(const struct context *context,
                                  const struct collector *collector) {
    bool are_stopped = true;
    for (struct context *other = contexts_all(); other; other = other->next)
        if (other != context && !other->has_ended && stands_in_the_way(other, context, collector))
            are_stopped &= draining_stop_collectors(other);
    return are_stopped;
}
