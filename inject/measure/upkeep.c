#include "inject/measure/upkeep.h"

#include "base/clock.h"
#include "inject/measure/choice.h"
#include "inject/measure/collectors.h"
#include "inject/measure/draining.h"
#include "inject/measure/sampling_phases.h"
#include "inject/measure/spending.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"

/* Reading stops the counters, and starting them again takes time. So it waits for a lull in the
 * measurements, but not for ever. */
#define LULL_NS (200 * MILLISECOND)
#define READ_WITHIN_NS SECOND

/* An enabled range profiler slows every launch and keeps others off the counters, but enabling it
 * again takes a quarter of a second. So it is disabled after this many launches or this long
 * without use, and after twice as much the next time. */
enum { STOP_AFTER_LAUNCHES = 30000, MAX_STOP_DOUBLINGS = 10 };
#define STOP_AFTER_NS (2 * SECOND)

/* Ranks that share a GPU hold its counters one after another. */
enum { MAX_RETRIES = 10 };
#define FIRST_RETRY_NS (500 * MILLISECOND)

/* This also ends an overdue measurement. */
static void read_results(struct context *context, enum urgency urgency) {
    if (!draining_lock(urgency == URGENCY_LAST))
        return;
    if (!context->has_ended)
        draining_read_results(context, urgency);
    draining_unlock(context);
}

static bool is_overdue(const struct context *context) {
    return context->isolation.state == ISOLATION_OVERDUE;
}

static bool is_reading_due(const struct context_measuring *measuring) {
    int64_t now_ns = clock_now_ns();
    return measuring->unread_since_ns && (now_ns - measuring->unread_since_ns > READ_WITHIN_NS ||
                                          now_ns - measuring->last_measured_ns > LULL_NS);
}

/* `launches` is the process's count. */
static void stop_if_unused(struct context *context, int64_t launches) {
    struct context_measuring *measuring = &context->measuring;
    if (measuring->launches_at_last_use == UNKNOWN)
        measuring->launches_at_last_use = launches;
    int64_t factor = INT64_C(1) << measuring->idle_stops;
    bool is_unused = launches - measuring->launches_at_last_use > STOP_AFTER_LAUNCHES * factor ||
                     clock_now_ns() - measuring->last_measured_ns > STOP_AFTER_NS * factor;
    if (is_unused && measuring->counters && !measuring->open.shape &&
        draining_stop_collectors(context) && measuring->idle_stops < MAX_STOP_DOUBLINGS)
        measuring->idle_stops++;
}

static bool may_pass(const struct explanation *failure) {
    return failure && failure->code == REASON_COUNTERS_TAKEN;
}

static void retry(struct context *context) {
    bool switched = contexts_make_current(context->handle);
    if (context->measuring.needs_repair && draining_wait(context, URGENCY_ROUTINE) == DRAINED_IDLE)
        collectors_repair(context);
    contexts_restore_current(switched);
    FOR_EACH_COLLECTOR (id)
        if (may_pass(context->measuring.failures[id]) && !context->measuring.needs_repair)
            context->measuring.failures[id] = NULL;
    choice_reconsider_all();
}

/* Each retry waits twice as long as the last. */
static void retry_when_due(struct context *context) {
    struct context_measuring *measuring = &context->measuring;
    bool is_wanted = measuring->needs_repair;
    FOR_EACH_COLLECTOR (id)
        is_wanted |= may_pass(measuring->failures[id]);
    if (!is_wanted || measuring->retries == MAX_RETRIES)
        return;
    int64_t now_ns = clock_now_ns();
    if (!measuring->retry_at_ns) {
        measuring->retry_at_ns = now_ns + (FIRST_RETRY_NS << measuring->retries);
    } else if (now_ns >= measuring->retry_at_ns) {
        measuring->retry_at_ns = 0;
        measuring->retries++;
        retry(context);
    }
}

/* Returns the launches of all shapes outside graphs. */
static int64_t end_postponements(void) {
    int64_t launches = 0;
    root_lock();
    FOR_EACH_SHAPE (shape) {
        launches += shapes_launches_outside_graphs(shape);
        if (shape->measuring
                .is_postponed) /* A needless write would evict it from others' caches. */
            shape->measuring.is_postponed = false;
    }
    root_unlock();
    return launches;
}

void upkeep_tick(void) {
    assert(threads_self()->role == THREAD_WRITER);
    int64_t launches = end_postponements();
    for (struct context *context = contexts_all(); context; context = context->next) {
        if (is_reading_due(&context->measuring) || is_overdue(context))
            read_results(context, URGENCY_ROUTINE);
        if (!draining_lock(false))
            continue;
        if (!context->has_ended) {
            stop_if_unused(context, launches);
            retry_when_due(context);
        }
        draining_unlock(context);
    }
    spending_update_gpu_time();
    sampling_phases_tick();
}

void upkeep_before_context_ends(struct context *context) {
    assert(threads_is_in_hook());
    sampling_phases_finish(context);
    if (context->measuring.unread_since_ns || is_overdue(context))
        read_results(context, URGENCY_LAST);
}

void upkeep_end_context(struct context *context) {
    /* If a thread is stuck in CUPTI, it may be using the context's session. Then it is for that
     * thread to stop the collectors. */
    bool is_alone = profiler_lock_withhold();
    context->has_ended = true;
    context->measuring.awaits_stop = !is_alone;
    bool switched = contexts_make_current(context->handle);
    if (is_alone)
        collectors_stop(context);
    collectors_end_context(context);
    contexts_restore_current(switched);
    profiler_lock_allow();
}

bool upkeep_stop_everything(void (*then)(void)) {
    struct context *first = contexts_all();
    if (!draining_lock(false))
        return false;
    bool are_stopped = true;
    for (struct context *context = first; context; context = context->next)
        are_stopped &= context->has_ended || draining_stop_collectors(context);
    for (struct context *context = first; are_stopped && context; context = context->next)
        if (!context->has_ended)
            collectors_end_context(context);
    if (are_stopped)
        then();
    draining_unlock(first);
    return are_stopped;
}

void upkeep_finish(void) {
    for (struct context *context = contexts_all(); context; context = context->next) {
        if (context->sampling.is_on)
            sampling_phases_finish(context);
        else
            read_results(context, URGENCY_LAST);
    }
}
