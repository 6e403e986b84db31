#include "inject/measure/sampling_phases.h"

#include "base/clock.h"
#include "base/hot_path.h"
#include "collectors/trace.h"
#include "inject/measure/choice.h"
#include "inject/measure/collectors.h"
#include "inject/measure/draining.h"
#include "inject/measure/spending.h"
#include "inject/measure/use_sampling.h"
#include "inject/policy/sampling_plan.h"
#include "inject/state/holds.h"
#include "inject/state/notes.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"

/* Samples come a tick late, and the kernels that run beside the first should get theirs too. */
#define SHORTEST_PHASE_NS (200 * MILLISECOND)
#define LONGEST_PHASE_NS (2 * SECOND)

/* Every launch of a phase is traced, and counts as two slots. So many cost about a tenth of a
 * second. */
enum { MOST_TRACE_SLOTS = 40000 };

/* Each holds the program for about a tenth of a second. */
enum { MOST_SEPARATIONS = 8 };

static atomic_int phases_begun, phases_completed; /* The others were interrupted, or go on. */
static atomic_bool is_any_wanted; /* Spares a graph's launch a look at each of its nodes. */

void sampling_phases_prepare(void) {
    struct reason why;
    if (root_sampling_mode() == SAMPLING_NEVER || sampling_prepare(root_api(), &why))
        return;
    /* An older CUPTI is nothing to warn of on every run. */
    if (why.code == REASON_CUPTI_TOO_OLD_TO_SAMPLE)
        notes_remark("kernels are not sampled: %s", why.text);
    else
        notes_warn("kernels are not sampled: %s", why.text);
    root.sampling_failure = notes_keep(&why);
}

static int phases_on(void) {
    int count = 0;
    for (const struct context *context = contexts_all(); context; context = context->next)
        count += context->sampling.is_on;
    return count;
}

/* Until the trace has a time, there is only the host's wait, which says little of a short launch.
 */
static double known_time_ns(const struct shape *shape) {
    bool is_traced = shape->times.undisturbed.launches || shape->times.marked.launches;
    return is_traced || shape->measuring.progress.alone_ns >= MILLISECOND
               ? shapes_time_so_far_ns(shape)
               : 0;
}

static struct sampling_case case_of(const struct kernel *kernel) {
    struct sampling_case sum = {.mode = root_sampling_mode(),
                                .samples = kernel->sampling.samples,
                                .is_in_graph = kernel->sampling.is_in_graph,
                                .phases = kernel->sampling.phases,
                                .interrupted_phases = phases_begun - phases_completed - phases_on(),
                                .gpu_ns = spending_gpu_time_ns()};
    for (const struct shape *shape = kernel->shapes; shape; shape = shape->next)
        sum.kernel_ns += known_time_ns(shape);
    if (kernel->other_shapes)
        sum.kernel_ns += known_time_ns(kernel->other_shapes);
    return sum;
}

static bool review(struct kernel *kernel) {
    assert(root_is_locked());
    struct sampling_case sum = case_of(kernel);
    bool is_wanted = kernels_can_be_sampled(kernel) && sampling_plan_wants(&sum);
    if (is_wanted != kernel->sampling.is_wanted)
        kernel->sampling.is_wanted = is_wanted;
    return is_wanted;
}

RARELY_CALLED void sampling_phases_review(struct kernel *kernel) {
    if (root_sampling_mode() == SAMPLING_NEVER)
        return;
    root_lock();
    if (review(kernel))
        is_any_wanted = true;
    root_unlock();
}

bool sampling_phases_is_wanted(const struct context *context, const struct shape *shape) {
    if (root_sampling_mode() == SAMPLING_NEVER || context->sampling.is_on ||
        !(shapes_is_done(shape, context) || shape->measuring.is_worth_own_phase))
        return false;
    /* The host can queue seconds of work before the next tick, so look whenever the count doubles.
     */
    int64_t launches = shapes_launches_outside_graphs(shape);
    if ((launches & (launches - 1)) == 0)
        sampling_phases_review(shape->kernel);
    return shape->kernel->sampling.is_wanted;
}

/* NULL, or why the phase did not begin. Needs the profiler lock. */
static const struct explanation *begin(struct context *context, struct kernel *kernel) {
    if (context->sampling.is_on)
        return NULL;
    if (context->measuring.failures[COLLECTOR_SAMPLING])
        return context->measuring.failures[COLLECTOR_SAMPLING];
    if (context->sampling.has_missed_patch) /* While another process kept sampling out. */
        return explain(REASON_ALREADY_PATCHED);
    if (!spending_has_any_left())
        return explain(REASON_OVER_BUDGET);
    if (!draining_stop_other_contexts(context, &collector_table[COLLECTOR_SAMPLING]))
        return explain(REASON_OTHER_CONTEXT_BUSY);
    if (draining_wait(context, URGENCY_ROUTINE) != DRAINED_IDLE)
        return explain(REASON_GPU_BUSY);
    collectors_read(context);

    const struct device_record *device = &context->device->attributes.record;
    root_lock();
    context->sampling.period_log2 = sampling_plan_period_log2(
        case_of(kernel).kernel_ns, device->multiprocessors, device->clock_khz);
    kernel->sampling.phases++;
    root_unlock();
    const struct explanation *failure = collectors_start(context, COLLECTOR_SAMPLING);
    context->sampling.began_ns = clock_now_ns();
    context->sampling.trace_slots_before = trace_slots_used();
    context->sampling.last_caller = NULL;
    context->sampling.separations = 0;
    phases_begun += !failure;
    if (failure) /* Other collectors have been passed over for its sake. */
        choice_reconsider_all();
    return failure;
}

/* Takes a step on one of the program's threads, with the profiler lock and the context current.
 * NULL, or why it was not taken. */
static const struct explanation *hold_for(const struct explanation *step(struct context *,
                                                                         struct kernel *),
                                          struct context *context, struct kernel *kernel) {
    assert(threads_is_in_hook());
    uint64_t hold = holds_begin();
    const struct explanation *failure = explain(REASON_GPU_BUSY);
    if (draining_lock(true)) {
        bool switched = contexts_make_current(context->handle);
        failure = step(context, kernel);
        contexts_restore_current(switched);
        draining_unlock(context);
    }
    holds_end(hold);
    return failure;
}

RARELY_CALLED void sampling_phases_begin(struct context *context, struct kernel *kernel) {
    const struct explanation *failure = hold_for(begin, context, kernel);
    if (!failure)
        return;
    root_lock();
    kernel->sampling.loss = failure;
    kernel->sampling.is_wanted = false; /* Until the next tick. */
    root_unlock();
}

void sampling_phases_begin_for_graph(struct context *context, const struct graph *graph) {
    if (!is_any_wanted || context->sampling.is_on)
        return;
    FOR_EACH (node, graph->listing.nodes) {
        if (node->shape && node->enabled && node->shape->kernel->sampling.is_wanted) {
            sampling_phases_begin(context, node->shape->kernel);
            return;
        }
    }
}

/* False if the context stays busy, and so sampled. Needs the profiler lock. */
static bool end(struct context *context, enum urgency urgency) {
    bool switched = contexts_make_current(context->handle);
    if (context->sampling.is_on && draining_wait(context, urgency) != DRAINED_BUSY)
        collector_table[COLLECTOR_SAMPLING].stop(context);
    contexts_restore_current(switched);
    return !context->sampling.is_on;
}

static const struct explanation *end_early(struct context *context, struct kernel *unused) {
    (void)unused;
    return context->has_ended || end(context, URGENCY_ROUTINE) ? NULL : explain(REASON_GPU_BUSY);
}

static const struct explanation *separate(struct context *context, struct kernel *unused) {
    (void)unused;
    if (context->sampling.is_on && draining_wait(context, URGENCY_ROUTINE) == DRAINED_IDLE)
        use_sampling_separate(context);
    return NULL;
}

RARELY_CALLED void sampling_phases_separate(struct context *context, const struct kernel *kernel) {
    const struct kernel *last = atomic_exchange(&context->sampling.last_caller, kernel);
    if (!last || last == kernel || !(last->sampling.is_wanted || kernel->sampling.is_wanted) ||
        context->sampling.separations >= MOST_SEPARATIONS)
        return;
    context->sampling.separations++;
    hold_for(separate, context, NULL);
}

RARELY_CALLED void sampling_phases_interrupt(struct context *context) {
    if (hold_for(end_early, context, NULL))
        notes_remark("the samples include some launches that were not to be recorded");
}

RARELY_CALLED void sampling_phases_before_unload(void) {
    for (struct context *context = contexts_all(); context; context = context->next)
        if (context->sampling.is_on && hold_for(end_early, context, NULL))
            context->sampling.has_lost_code = true;
}

static bool has_traced_enough(const struct context *context) {
    return trace_slots_used() - context->sampling.trace_slots_before > MOST_TRACE_SLOTS;
}

/* A kernel that so many launches leave short of samples is too brief to be worth another phase. */
static void give_up_on_the_wanted(void) {
    root_lock();
    FOR_EACH_KERNEL (kernel) {
        if (review(kernel)) {
            kernel->sampling.phases = MAX_PHASES;
            kernel->sampling.is_wanted = false;
        }
    }
    root_unlock();
}

static bool is_over(const struct context *context) {
    int64_t age_ns = clock_now_ns() - context->sampling.began_ns;
    return context->measuring.failures[COLLECTOR_SAMPLING] || context->sampling.has_lost_code ||
           age_ns > LONGEST_PHASE_NS || has_traced_enough(context) ||
           (age_ns > SHORTEST_PHASE_NS && !is_any_wanted);
}

static void read_samples(struct context *context) {
    if (!context->sampling.is_on || !profiler_lock_take(false))
        return;
    if (!context->has_ended)
        collector_table[COLLECTOR_SAMPLING].read(context);
    profiler_lock_release();
}

void sampling_phases_tick(void) {
    assert(threads_self()->role == THREAD_WRITER);
    if (root_sampling_mode() == SAMPLING_NEVER)
        return;
    for (struct context *context = contexts_all(); context; context = context->next)
        read_samples(context);
    bool is_wanted = false;
    root_lock();
    graphs_count_all_launches();
    FOR_EACH_KERNEL (kernel)
        is_wanted |= review(kernel);
    is_any_wanted = is_wanted;
    root_unlock();
    for (struct context *context = contexts_all(); context; context = context->next) {
        if (!context->sampling.is_on || !draining_lock(false))
            continue;
        if (!context->has_ended && context->sampling.is_on && is_over(context) &&
            end(context, URGENCY_ROUTINE)) {
            phases_completed++;
            if (has_traced_enough(context))
                give_up_on_the_wanted();
        }
        draining_unlock(context);
    }
}

void sampling_phases_finish(struct context *context) {
    if (!context->sampling.is_on || !draining_lock(true))
        return;
    if (!context->has_ended && !end(context, URGENCY_LAST))
        collector_table[COLLECTOR_SAMPLING].read(context);
    draining_unlock(context);
}
