#include "inject/measure/measure.h"

#include "base/clock.h"
#include "base/hot_path.h"
#include "collectors/trace.h"
#include "inject/measure/choice.h"
#include "inject/measure/collectors.h"
#include "inject/measure/draining.h"
#include "inject/measure/sampling_phases.h"
#include "inject/measure/spending.h"
#include "inject/policy/policy.h"
#include "inject/state/holds.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"
#include "inject/state/waiting.h"
#include "inject/timing/times.h"

/* Asking takes locks, and a spent budget or a GPU that is never idle would refuse every launch. So
 * after this many refusals a shape asks only once in each of the writer's ticks. */
enum { MAX_FAILED_STARTS = 64 };

/* NULL once the context is idle and isolated, and no other stands in the collector's way. */
static const struct explanation *clear_the_way(struct context *context,
                                               const struct collector *collector) {
    if (collector->uses_range_profiler && !draining_stop_other_contexts(context, collector))
        return explain(REASON_OTHER_CONTEXT_BUSY);
    enum drained drained = draining_wait(context, URGENCY_ROUTINE);
    if (drained != DRAINED_BUSY)
        return drained == DRAINED_FAULT ? explain(REASON_GPU_FAILED) : NULL;
    bool has_waiting = isolation_waiting_kernels(&context->isolation) & ~WAITING_UNKNOWN_KERNELS;
    return explain(has_waiting ? REASON_BESIDE_WAITING_KERNEL : REASON_GPU_BUSY);
}

/* Opens the measurement. NULL, or why it could not; `is_setback` then says whether the collector
 * has failed for the whole context, which does not use up one of the shape's attempts. */
static const struct explanation *open_measurement(struct context *context, struct shape *shape,
                                                  const struct choice *choice, uint32_t correlation,
                                                  bool *is_setback) {
    const struct collector *collector = &collector_table[choice->collector];
    struct context_measuring *measuring = &context->measuring;
    struct progress *progress = &shape->measuring.progress;
    const struct explanation *failure = choice->grant == GRANT_REFUSED
                                            ? explain(REASON_OVER_BUDGET)
                                            : clear_the_way(context, collector);
    /* Ending an overdue measurement on the way can have shown that the collector does not work. */
    *is_setback = measuring->failures[choice->collector] != NULL;
    if (failure || *is_setback)
        return failure ? failure : measuring->failures[choice->collector];

    struct measurement measurement = {.shape = shape,
                                      .collector = choice->collector,
                                      .intrusions_before = context->isolation.intrusions,
                                      .wait_limit_ns = root.deadline_ns};
    root_lock();
    if (collector->wait_limit_ns)
        measurement.wait_limit_ns = collector->wait_limit_ns(progress, root.deadline_ns);
    if (collector->patches_code)
        times_note_patching(shape, correlation);
    root_unlock();

    /* Starting CUPTI serves every shape, so the minor shapes' part does not pay for it. */
    int setbacks_before = measuring->setbacks;
    spending_use(measuring->counters ? choice->grant : GRANT_MAJOR);
    failure = collectors_begin(context, &measurement, &choice->conditions);
    spending_use(choice->grant);
    measuring->last_measured_ns = clock_now_ns();
    *is_setback = failure && measuring->setbacks != setbacks_before;

    root_lock();
    if (choice->grant == GRANT_TIME_FIRST)
        progress->was_timed_for_budget = true;
    else if (!*is_setback)
        policy_count_launch(progress, choice->collector);
    root_unlock();
    if (!failure)
        measuring->open = measurement;
    return failure;
}

/* Chooses again, since another thread may have measured the shape while this one waited. If a
 * collector or a way of patching fails, the launch can still serve the next. */
static enum collector_id choose_and_open(struct context *context, struct shape *shape,
                                         uint32_t correlation) {
    assert(profiler_lock_is_mine());
    struct choice choice = choice_make(context, shape);
    if (choice.needs_results_read) {
        spending_use(choice.grant);
        draining_read_results(context, URGENCY_ROUTINE);
        choice = choice_make(context, shape);
    }
    for (; choice.collector != COLLECTOR_NONE; choice = choice_make(context, shape)) {
        bool is_setback = false;
        const struct explanation *failure =
            open_measurement(context, shape, &choice, correlation, &is_setback);
        if (!failure)
            return choice.collector;
        choice_note_outcome(context, shape, choice.collector, failure);
        if (!is_setback)
            break;
    }
    return COLLECTOR_NONE;
}

static enum collector_id lock_and_open(struct context *context, struct shape *shape,
                                       enum collector_id wanted, uint32_t correlation) {
    uint64_t waiting_set = shape->kernel->waiting_set;
    if (waiting_set && !waiting_allowance_ns(waiting_set)) {
        choice_note_outcome(context, shape, wanted, explain(REASON_DEADLINE_USED));
        return COLLECTOR_NONE;
    }
    uint64_t hold = holds_begin();
    enum collector_id opened = COLLECTOR_NONE;
    if (draining_lock(true)) {
        bool switched = contexts_make_current(context->handle);
        opened = choose_and_open(context, shape, correlation);
        contexts_restore_current(switched);
        if (opened == COLLECTOR_NONE)
            draining_unlock(context);
        else
            isolation_note_waiting(&context->isolation, waiting_set);
    } else {
        enum reason_code why = profiler_lock_is_withheld() ? REASON_CAPTURING : REASON_GPU_BUSY;
        choice_note_outcome(context, shape, wanted, explain(why));
    }
    holds_end(hold);
    return opened;
}

RARELY_CALLED enum collector_id measure_begin(struct context *context, struct shape *shape,
                                              uint32_t correlation) {
    assert(threads_is_in_hook());
    struct choice choice = choice_make(context, shape);
    enum collector_id opened = choice.collector == COLLECTOR_NONE || choice.grant == GRANT_REFUSED
                                   ? COLLECTOR_NONE
                                   : lock_and_open(context, shape, choice.collector, correlation);
    if (opened == COLLECTOR_NONE)
        sampling_phases_review(shape->kernel);
    if (choice.collector == COLLECTOR_NONE)
        return COLLECTOR_NONE;
    if (opened != COLLECTOR_NONE)
        shape->measuring.failed_starts = 0;
    else if (shape->measuring.failed_starts < MAX_FAILED_STARTS)
        shape->measuring.failed_starts++;
    else
        shape->measuring.is_postponed = true;
    return opened;
}

RARELY_CALLED void measure_end(struct context *context, bool launched) {
    assert(threads_is_in_hook() && profiler_lock_is_mine());
    struct measurement *open = &context->measuring.open;
    const struct shape *shape = open->shape;
    struct kernel *kernel = shape->kernel;
    open->launch_failed = !launched;
    open->launched_ns = clock_now_ns();
    uint64_t hold = holds_begin();
    bool switched = contexts_make_current(context->handle);
    enum drained drained = draining_wait_for_launch(context);
    if (drained == DRAINED_BUSY) /* This stands only if nothing ends it later. */
        choice_note_outcome(context, open->shape, open->collector, explain(REASON_STILL_RUNNING));
    contexts_restore_current(switched);
    holds_end(hold);
    /* A kernel may have waited for this thread and given up. Its allowance is charged when its
     * record comes, which should be before its next launch. So should the time that decides
     * whether that launch is sampled. */
    bool is_sampling_next = root_sampling_mode() == SAMPLING_AUTO &&
                            kernels_can_be_sampled(kernel) && shapes_is_done(shape, context);
    if (drained == DRAINED_IDLE && (holds_take_long_one() || is_sampling_next))
        trace_flush(false);
    draining_unlock(context);
    sampling_phases_review(kernel);
}

RARELY_CALLED static void end_overdue_measurement(struct context *context) {
    if (!draining_lock(false))
        return;
    uint64_t hold = holds_begin();
    bool switched = contexts_make_current(context->handle);
    if (context->measuring.open.shape)
        draining_wait(context, URGENCY_ROUTINE);
    contexts_restore_current(switched);
    draining_unlock(context);
    holds_end(hold);
}

void measure_begin_other_work(struct context *context, uint64_t waiting_kernels) {
    if (context->isolation.state == ISOLATION_OVERDUE)
        end_overdue_measurement(context);
    isolation_begin_call(&context->isolation);
    isolation_note_waiting(&context->isolation, waiting_kernels);
}

void measure_end_other_work(struct context *context) {
    isolation_end_call(&context->isolation);
}
