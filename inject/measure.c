#include "inject/measure.h"

#include "base/clock.h"
#include "collectors/trace.h"
#include "inject/collect.h"
#include "inject/modules.h"
#include "inject/root.h"
#include "inject/spending.h"
#include "inject/turn.h"
#include "inject/waiting.h"

/* Eager patching covers all that is loaded: milliseconds for a small program, and seconds that end
 * in an error for PyTorch. */
enum { MAX_EAGER_BYTES = 4 << 20 };

/* An enabled range profiler slows every launch and keeps others off the counters, but enabling it
 * again takes a quarter of a second. So it is disabled after this many launches or this long
 * without use, and after twice as much the next time. */
enum { REST_AFTER_LAUNCHES = 30000, MAX_REST_DOUBLINGS = 10 };
#define REST_AFTER_NS (2 * SECOND)

/* Ranks that share a GPU hold its counters in turn. */
enum { MAX_RETRIES = 10 };
#define FIRST_RETRY_NS (500 * MILLISECOND)

/* Asking takes locks, and a spent budget or a GPU that is never idle would refuse every launch. So
 * after this many refusals a shape asks only once in each of the writer's ticks. */
enum { MAX_REFUSALS = 64 };

#define DECODE_WITHIN_NS SECOND
#define LULL_NS (200 * MILLISECOND)

static const char busy[] = "the GPU did not fall idle within the deadline";
static const char beside_waiting[] =
    "a kernel that can wait was running, and may hold the program for only one deadline";
static const char unaffordable[] =
    "the budget for measuring was spent, or kept for kernels with more time; raise --overhead, "
    "or name it in --kernel";
static const char faulted[] = "the GPU had failed";

static struct conditions conditions_of(const struct context *context, const struct kernel *kernel) {
    return (struct conditions){
        .counters_usable = !context->counters_failure,
        .counters_mode = (enum counters_mode)root.settings.number[SETTING_COUNTERS],
        .sass_usable = !context->sass_failure,
        .sass_mode = (enum sass_mode)root.settings.number[SETTING_SASS],
        .has_sites = kernel->has_sites,
        .communicates = kernel->communicates,
        .waits = kernel->code->can_wait == UNKNOWN ? WAITS_UNKNOWN
                 : kernel->code->can_wait          ? WAITS_MAYBE
                                                   : WAITS_NEVER,
        .can_patch_eagerly = !context->eager_patching_failed &&
                             modules_loaded_bytes(context->handle) <= MAX_EAGER_BYTES,
        .uses_one_stream = !context->uses_many_streams,
        .is_rerun = root.is_rerun,
        .deadline_ns = root.deadline_ns,
    };
}

/* Keeps the reasons for what is missing up to date. Needs the root's lock. */
static struct conditions review(const struct context *context, struct shape *shape) {
    struct conditions conditions = conditions_of(context, shape->kernel);
    if (context->counters_failure)
        shape->counters_failure = context->counters_failure;
    shape->sass_refusal = policy_sass_refusal(&shape->progress, &conditions);
    if (!shape->sass_refusal)
        shape->sass_refusal = context->sass_failure;
    shape->settled_in = policy_settled(&shape->progress, &conditions) ? context : NULL;
    shape->settled = policy_settled_everywhere(&shape->progress, &conditions);
    return conditions;
}

static const char **failure_of(struct shape *shape, enum action action) {
    return action == ACTION_COUNTERS ? &shape->counters_failure : &shape->sass_failure;
}

struct choice {
    enum action action;
    enum grant grant;
    bool eagerly, needs_instructions;
};

static struct choice choose(const struct context *context, struct shape *shape) {
    root_lock();
    struct conditions conditions = review(context, shape);
    struct choice choice = {.action = policy_next(&shape->progress, &conditions),
                            .eagerly = conditions.can_patch_eagerly};
    if (choice.action == ACTION_PLAIN)
        policy_count(&shape->progress, choice.action);
    else
        choice.grant = spending_ask(shape);
    if (choice.grant == GRANT_TIME_FIRST && shape->progress.was_timed_for_budget)
        choice.grant = GRANT_REFUSED;
    if (choice.action != ACTION_PLAIN && choice.grant <= GRANT_TIME_FIRST)
        *failure_of(shape, choice.action) = unaffordable;
    if (choice.grant == GRANT_TIME_FIRST)
        choice.action = ACTION_ALONE;
    choice.needs_instructions =
        choice.action == ACTION_SASS && policy_needs_instructions(&shape->progress, &conditions);
    root_unlock();
    return choice;
}

static void note_failure(const struct context *context, struct shape *shape, enum action action,
                         const char *reason) {
    root_lock();
    *failure_of(shape, action) = reason;
    review(context, shape);
    root_unlock();
}

/* Closes the open measurement, in a context that has nothing left to run. */
static void finish(struct context *context, enum drained drained, bool overdue) {
    struct measurement *measurement = &context->measurement;
    struct shape *shape = measurement->shape;
    int64_t alone_ns = clock_now_ns() - measurement->launched_ns;
    const char *failure = NULL;
    if (measurement->launch_failed)
        failure = "the launch failed";
    else if (drained == DRAINED_FAULT)
        failure = faulted;
    else if (context->gate.intrusions != measurement->intrusions)
        failure = overdue
                      ? "it outlasted the deadline, and other work joined it; raise --deadline-ms"
                      : "another thread's work ran beside it";
    else if (overdue && shape->kernel->waiting_set)
        failure = "it can wait, and outlasted the deadline, so its counts could be those of a wait "
                  "for the held program; raise --deadline-ms";
    bool ended_alone = !failure && measurement->action != ACTION_SASS;
    failure = collect_end(context, failure);
    context->launches_at_last_use = UNKNOWN;
    context->last_measured_ns = clock_now_ns();

    root_lock();
    shape->progress.outlived |= overdue && failure;
    if (ended_alone)
        shape->progress.alone_ns = alone_ns;
    if (measurement->action == ACTION_SASS)
        shape->slowdown.patched_ns = overdue ? 0 : alone_ns;
    root_unlock();
    note_failure(context, shape, measurement->action, failure);
    measurement->shape = NULL;
}

enum waiter { FOR_LAUNCH, IN_BACKGROUND, AT_THE_END };

/* 0 if the context is not worth waiting for. */
static int64_t wait_limit_ns(struct context *context, enum waiter waiter) {
    if (waiter == AT_THE_END)
        return root.deadline_ns;
    if (gate_is_stuck(&context->gate) || gate_is_resting(&context->gate))
        return 0;
    return spending_has_any_left() ? root.deadline_ns : 1;
}

/* The time in which the GPU finishes the program's own work is not spent on measuring. */
static enum drained drain(struct context *context, int64_t limit_ns) {
    const struct measurement *open = &context->measurement;
    int64_t started_ns = clock_now_ns();
    enum drained drained = gate_drain(&context->gate, context->handle, limit_ns);
    if (drained != DRAINED_BUSY && !(open->shape && open->action == ACTION_SASS))
        spending_excuse(clock_now_ns() - started_ns);
    return drained;
}

/* Needs the turn. Unless the context stays busy, no measurement is open afterwards. */
static enum drained quiet_down(struct context *context, enum waiter waiter) {
    int64_t limit_ns = wait_limit_ns(context, waiter);
    enum drained drained = limit_ns ? drain(context, limit_ns) : DRAINED_BUSY;
    if (drained != DRAINED_BUSY && context->measurement.shape)
        finish(context, drained, true);
    return drained;
}

static void reopen(struct context *context) {
    context->gate.state = context->measurement.shape ? GATE_OVERDUE : GATE_OPEN;
}

static bool take_turn(bool wait) {
    bool is_taken = turn_take(wait);
    if (is_taken)
        spending_begin();
    return is_taken;
}

static void end_turn(struct context *context) {
    for (struct context *other = contexts_all(); other; other = other->next)
        if (other->awaits_release && atomic_exchange(&other->awaits_release, false)) {
            other->is_gone = true;
            collect_release(other);
        }
    reopen(context);
    spending_end();
    turn_end();
}

/* Needs the turn. */
static void read_counters(struct context *context, enum waiter waiter) {
    bool switched = contexts_visit(context->handle);
    if (quiet_down(context, waiter) != DRAINED_BUSY)
        collect_decode(context);
    contexts_note_stack_limit(context);
    contexts_leave(switched);
    reopen(context);
}

/* Needs the turn. Stopped counters still belong to their context; only disabling frees them. */
static bool put_counters_away(struct context *context, enum waiter waiter) {
    bool switched = contexts_visit(context->handle);
    bool is_idle = quiet_down(context, waiter) == DRAINED_IDLE;
    if (is_idle) {
        collect_decode(context);
        collect_release(context);
    }
    contexts_leave(switched);
    reopen(context);
    return is_idle;
}

/* One context at a time can hold a device's counters. False if another that is busy keeps them. */
static bool free_counters_for(const struct context *context) {
    bool are_free = true;
    for (struct context *other = contexts_all(); other; other = other->next)
        if (other != context && other->device == context->device && other->counters &&
            !other->ended)
            are_free &= put_counters_away(other, FOR_LAUNCH);
    return are_free;
}

static const char *why_not_idle(const struct context *context, enum drained drained) {
    return drained == DRAINED_FAULT                                           ? faulted
           : gate_waiting_kernels(&context->gate) > waiting_unknown_kernels() ? beside_waiting
                                                                              : busy;
}

/* Whether a collector's failure was the context's, so that the launch has not had its attempt. */
static bool has_context_changed(const struct context *context, struct choice choice) {
    return choice.action == ACTION_COUNTERS
               ? context->counters_failure != NULL
               : choice.action == ACTION_SASS &&
                     (context->sass_failure || (choice.eagerly && context->eager_patching_failed));
}

/* NULL, or why the measurement did not start. */
static const char *start(struct context *context, struct shape *shape, struct choice choice,
                         uint32_t correlation) {
    if (choice.grant == GRANT_REFUSED)
        return unaffordable;
    if (choice.action != ACTION_ALONE && !free_counters_for(context))
        return "another context of the GPU was busy, and held the counters";
    enum drained drained = quiet_down(context, FOR_LAUNCH);
    if (drained != DRAINED_IDLE)
        return why_not_idle(context, drained);
    struct measurement measurement = {
        .shape = shape, .action = choice.action, .intrusions = context->gate.intrusions};
    root_lock();
    context->gate.patched_grace_ns = measurement.patience_ns =
        choice.action == ACTION_SASS ? policy_sass_patience_ns(&shape->progress, root.deadline_ns)
                                     : root.deadline_ns;
    if (choice.action == ACTION_SASS)
        slowdown_note_patch(&shape->slowdown, correlation);
    root_unlock();

    /* Starting CUPTI serves every shape, so it is not for the minor ones' part to pay. */
    spending_use(context->counters ? choice.grant : GRANT_MAJOR);
    const char *failure = collect_begin(context, choice.action, choice.eagerly);
    spending_use(choice.grant);
    context->last_measured_ns = clock_now_ns();
    root_lock();
    if (choice.grant == GRANT_TIME_FIRST)
        shape->progress.was_timed_for_budget = true;
    else if (!failure || !has_context_changed(context, choice))
        policy_count(&shape->progress, choice.action);
    root_unlock();
    if (!failure)
        context->measurement = measurement;
    return failure;
}

/* Needs the turn. */
static enum action choose_and_start(struct context *context, struct shape *shape,
                                    uint32_t correlation) {
    /* Another thread may have measured it meanwhile. */
    struct choice choice = choose(context, shape);
    if (choice.needs_instructions && choice.grant != GRANT_REFUSED) {
        spending_use(choice.grant);
        read_counters(context, FOR_LAUNCH);
        choice = choose(context, shape);
    }
    /* If one collector or way of patching fails, the launch can still serve the next. */
    for (; choice.action != ACTION_PLAIN; choice = choose(context, shape)) {
        const char *failure = start(context, shape, choice, correlation);
        if (!failure)
            return choice.action;
        note_failure(context, shape, choice.action, failure);
        if (!has_context_changed(context, choice))
            break;
    }
    return ACTION_PLAIN;
}

static enum action try_to_start(struct context *context, struct shape *shape, struct choice choice,
                                uint32_t correlation) {
    uint64_t waiting_set = shape->kernel->waiting_set;
    if (choice.grant == GRANT_REFUSED)
        return ACTION_PLAIN;
    if (waiting_set && !waiting_allowance_ns(waiting_set)) {
        note_failure(context, shape, choice.action,
                     "it can wait, and has held the program for its one deadline");
        return ACTION_PLAIN;
    }
    uint64_t hold = waiting_begin_hold();
    enum action action = ACTION_PLAIN;
    if (take_turn(true)) {
        bool switched = contexts_visit(context->handle);
        action = choose_and_start(context, shape, correlation);
        contexts_leave(switched);
        if (action == ACTION_PLAIN)
            end_turn(context);
    } else {
        note_failure(context, shape, choice.action,
                     turn_is_wanted_back() ? "it ran while a stream was capturing" : busy);
    }
    waiting_end_hold(hold);
    return action;
}

OFF_USUAL_PATH enum action measure_begin(struct context *context, struct shape *shape,
                                         uint32_t correlation) {
    struct choice choice = choose(context, shape);
    if (choice.action == ACTION_PLAIN)
        return ACTION_PLAIN;
    enum action action = try_to_start(context, shape, choice, correlation);
    if (action != ACTION_PLAIN)
        shape->refusals = 0;
    else if (shape->refusals < MAX_REFUSALS)
        shape->refusals++;
    else
        shape->is_postponed = true;
    return action;
}

OFF_USUAL_PATH void measure_end(struct context *context, bool launched) {
    struct measurement *measurement = &context->measurement;
    measurement->launch_failed = !launched;
    measurement->launched_ns = clock_now_ns();
    uint64_t hold = waiting_begin_hold();
    bool switched = contexts_visit(context->handle);
    enum drained drained = drain(context, measurement->patience_ns);
    if (drained != DRAINED_BUSY)
        finish(context, drained, false);
    else
        note_failure(context, measurement->shape, measurement->action,
                     "it was still running when the recording ended");
    contexts_leave(switched);
    waiting_end_hold(hold);
    /* A kernel that gave up waiting within the hold is charged once its record has come. */
    if (drained == DRAINED_IDLE && waiting_take_long_hold())
        trace_flush(false);
    end_turn(context);
}

OFF_USUAL_PATH static void end_overdue(struct context *context) {
    if (!take_turn(false))
        return;
    uint64_t hold = waiting_begin_hold();
    bool switched = contexts_visit(context->handle);
    if (context->measurement.shape)
        quiet_down(context, FOR_LAUNCH);
    contexts_leave(switched);
    end_turn(context);
    waiting_end_hold(hold);
}

void measure_admit(struct context *context) {
    if (context->gate.state == GATE_OVERDUE)
        end_overdue(context);
    gate_enter(&context->gate);
}

/* Reading stops the counters, and starting them again takes time. So it waits for a lull. */
static bool has_waited_enough(const struct context *context) {
    int64_t now_ns = clock_now_ns();
    return now_ns - context->undecoded_since_ns > DECODE_WITHIN_NS ||
           now_ns - context->last_measured_ns > LULL_NS;
}

void measure_collect(struct context *context, enum urgency urgency) {
    bool last = urgency != URGENCY_ROUTINE;
    bool is_due = urgency == URGENCY_EXIT ||
                  (context->undecoded_since_ns && (last || has_waited_enough(context)));
    if ((!is_due && context->gate.state != GATE_OVERDUE) || !take_turn(last))
        return;
    if (!context->ended)
        read_counters(context, last ? AT_THE_END : IN_BACKGROUND);
    end_turn(context);
}

void measure_rest(struct context *context, int64_t launches) {
    if (context->ended || !take_turn(false))
        return;
    if (context->launches_at_last_use == UNKNOWN)
        context->launches_at_last_use = launches;
    bool is_unused = launches - context->launches_at_last_use > (int64_t)REST_AFTER_LAUNCHES
                                                                    << context->rests ||
                     clock_now_ns() - context->last_measured_ns > REST_AFTER_NS << context->rests;
    bool has_rested = is_unused && context->counters && !context->measurement.shape &&
                      put_counters_away(context, IN_BACKGROUND);
    if (has_rested && context->rests < MAX_REST_DOUBLINGS)
        context->rests++;
    end_turn(context);
}

static bool is_passing(const char *failure) {
    return failure && api_is_busy(failure);
}

/* Needs the turn. */
static void retry(struct context *context) {
    if (is_passing(context->counters_failure))
        context->counters_failure = NULL;
    if (is_passing(context->sass_failure))
        context->sass_failure = NULL;
    catalog_reconsider();
    bool switched = contexts_visit(context->handle);
    if (context->is_left_patched && quiet_down(context, IN_BACKGROUND) == DRAINED_IDLE)
        collect_unpatch(context);
    contexts_leave(switched);
}

void measure_retry(struct context *context) {
    if (!take_turn(false))
        return;
    int64_t now_ns = clock_now_ns();
    bool is_wanted = !context->ended && context->retries < MAX_RETRIES &&
                     (is_passing(context->counters_failure) || is_passing(context->sass_failure) ||
                      context->is_left_patched);
    if (is_wanted && !context->retry_at_ns) {
        context->retry_at_ns = now_ns + (FIRST_RETRY_NS << context->retries);
    } else if (is_wanted && now_ns >= context->retry_at_ns) {
        context->retry_at_ns = 0;
        context->retries++;
        retry(context);
    }
    end_turn(context);
}

void measure_release(struct context *context) {
    /* If a thread is stuck in CUPTI, it may be using the context's session. Then it is for that
     * thread to give it back. */
    bool is_alone = turn_forbid();
    context->ended = true;
    context->awaits_release = !is_alone;
    bool switched = contexts_visit(context->handle);
    if (is_alone)
        collect_release(context);
    if (context->has_used_sass_config)
        sass_unconfigure(&root.api, &context->device->sass,
                         context->device->attributes.record.device);
    contexts_leave(switched);
    turn_allow();
}
