#include "inject/measure.h"

#include "base/clock.h"
#include "inject/collect.h"
#include "inject/modules.h"
#include "inject/root.h"
#include "inject/sampler.h"
#include "inject/turn.h"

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
static const char faulted[] = "the GPU had failed";

static struct conditions conditions_of(const struct context *context, const struct kernel *kernel) {
    return (struct conditions){
        .counters_usable =
            root.settings.number[SETTING_COUNTERS] != COUNTERS_NEVER && !context->counters_failure,
        .sass_usable = !context->sass_failure,
        .sass_mode = (enum sass_mode)root.settings.number[SETTING_SASS],
        .has_sites = kernel->has_sites,
        .communicates = kernel->communicates,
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
    shape->settled = policy_settled(&shape->progress, &conditions);
    return conditions;
}

struct choice {
    enum action action;
    bool eagerly, needs_instructions;
};

static struct choice choose(const struct context *context, struct shape *shape) {
    root_lock();
    struct conditions conditions = review(context, shape);
    struct choice choice = {policy_next(&shape->progress, &conditions),
                            conditions.can_patch_eagerly, false};
    if (choice.action == ACTION_PLAIN)
        policy_count(&shape->progress, choice.action);
    choice.needs_instructions =
        choice.action == ACTION_SASS && policy_needs_instructions(&shape->progress, &conditions);
    root_unlock();
    return choice;
}

static void note_failure(const struct context *context, struct shape *shape, enum action action,
                         const char *reason) {
    root_lock();
    *(action == ACTION_COUNTERS ? &shape->counters_failure : &shape->sass_failure) = reason;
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
    bool ended_alone = !failure && measurement->action != ACTION_SASS;
    int64_t charged_from_ns = ended_alone || overdue ? clock_now_ns() : measurement->launched_ns;
    failure = collect_end(context, failure);
    sampler_charge_measurement(clock_now_ns() - charged_from_ns);
    context->launches_at_last_use = UNKNOWN;
    context->last_measured_ns = clock_now_ns();

    root_lock();
    shape->progress.outlived |= overdue && failure;
    if (ended_alone)
        shape->progress.alone_ns = alone_ns;
    root_unlock();
    note_failure(context, shape, measurement->action, failure);
    measurement->shape = NULL;
}

enum waiter { FOR_LAUNCH, IN_BACKGROUND, AT_THE_END };

/* 0 if the context is not worth waiting for. Whatever is launched while a patched launch is open is
 * patched too, and crawls; and that launch has been seen to end alone. So it gets more time. */
static int64_t wait_limit_ns(struct context *context, enum waiter waiter) {
    struct measurement *open = &context->measurement;
    bool is_patched = open->shape && open->action == ACTION_SASS;
    bool is_stuck = gate_is_stuck(&context->gate);
    if (is_patched && waiter != IN_BACKGROUND && (!is_stuck || !open->given_more_time)) {
        open->given_more_time = true;
        return open->patience_ns;
    }
    return waiter != AT_THE_END && (is_stuck || gate_is_resting(&context->gate)) ? 0
                                                                                 : root.deadline_ns;
}

/* Needs the turn. Unless the context stays busy, no measurement is open afterwards. */
static enum drained quiet_down(struct context *context, enum waiter waiter) {
    int64_t limit_ns = wait_limit_ns(context, waiter);
    enum drained drained =
        limit_ns ? gate_drain(&context->gate, context->handle, limit_ns) : DRAINED_BUSY;
    if (drained != DRAINED_BUSY && context->measurement.shape)
        finish(context, drained, true);
    return drained;
}

static void reopen(struct context *context) {
    context->gate.state = context->measurement.shape ? GATE_OVERDUE : GATE_OPEN;
}

static void end_turn(struct context *context) {
    reopen(context);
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

/* One context at a time can hold a device's counters. */
static void free_counters_for(const struct context *context) {
    for (struct context *other = contexts_all(); other; other = other->next)
        if (other != context && other->device == context->device && other->counters)
            put_counters_away(other, FOR_LAUNCH);
}

static const char *start(struct context *context, struct shape *shape, struct choice choice) {
    if (choice.action != ACTION_ALONE)
        free_counters_for(context);
    enum drained drained = quiet_down(context, FOR_LAUNCH);
    if (drained != DRAINED_IDLE)
        return drained == DRAINED_BUSY ? busy : faulted;
    struct measurement measurement = {
        .shape = shape, .action = choice.action, .intrusions = context->gate.intrusions};
    int64_t started_ns = clock_now_ns();
    const char *failure = collect_begin(context, choice.action, choice.eagerly);
    context->last_measured_ns = clock_now_ns();
    sampler_charge_measurement(context->last_measured_ns - started_ns);
    root_lock();
    if (choice.action != ACTION_COUNTERS || !context->counters_failure)
        policy_count(&shape->progress, choice.action);
    measurement.patience_ns = policy_sass_patience_ns(&shape->progress, root.deadline_ns);
    root_unlock();
    if (!failure)
        context->measurement = measurement;
    return failure;
}

/* Needs the turn. */
static enum action choose_and_start(struct context *context, struct shape *shape) {
    /* Another thread may have measured it meanwhile. */
    struct choice choice = choose(context, shape);
    if (choice.needs_instructions) {
        read_counters(context, FOR_LAUNCH);
        choice = choose(context, shape);
    }
    const char *failure = choice.action == ACTION_PLAIN ? NULL : start(context, shape, choice);
    if (choice.action == ACTION_COUNTERS && failure && failure == context->counters_failure) {
        choice = choose(context, shape); /* The launch can still serve the other collector. */
        failure = choice.action == ACTION_PLAIN ? NULL : start(context, shape, choice);
    }
    if (failure)
        note_failure(context, shape, choice.action, failure);
    return failure ? ACTION_PLAIN : choice.action;
}

static enum action try_to_start(struct context *context, struct shape *shape, enum action action) {
    bool is_affordable = sampler_can_afford_measurement();
    if (!is_affordable || !turn_take(true)) {
        note_failure(context, shape, action,
                     !is_affordable ? "the budget for measuring was spent; raise --overhead"
                     : turn_is_wanted_back() ? "it ran while a stream was capturing"
                                             : busy);
        return ACTION_PLAIN;
    }
    bool switched = contexts_visit(context->handle);
    action = choose_and_start(context, shape);
    contexts_leave(switched);
    if (action == ACTION_PLAIN)
        end_turn(context);
    return action;
}

OFF_USUAL_PATH enum action measure_begin(struct context *context, struct shape *shape) {
    enum action action = choose(context, shape).action;
    if (action == ACTION_PLAIN)
        return action;
    action = try_to_start(context, shape, action);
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
    bool switched = contexts_visit(context->handle);
    enum drained drained = gate_drain(&context->gate, context->handle, root.deadline_ns);
    if (drained != DRAINED_BUSY)
        finish(context, drained, false);
    else
        note_failure(context, measurement->shape, measurement->action,
                     "it was still running when the recording ended");
    contexts_leave(switched);
    end_turn(context);
}

OFF_USUAL_PATH static void end_overdue(struct context *context) {
    if (!turn_take(false))
        return;
    bool switched = contexts_visit(context->handle);
    if (context->measurement.shape)
        quiet_down(context, FOR_LAUNCH);
    contexts_leave(switched);
    end_turn(context);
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
    if ((!is_due && context->gate.state != GATE_OVERDUE) || !turn_take(last))
        return;
    if (!context->ended)
        read_counters(context, last ? AT_THE_END : IN_BACKGROUND);
    turn_end();
}

void measure_rest(struct context *context, int64_t launches) {
    if (!turn_take(false))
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
    turn_end();
}

void measure_retry(struct context *context) {
    const char *failure = context->counters_failure;
    int64_t now_ns = clock_now_ns();
    if (!failure || !api_is_busy(failure) || context->retries == MAX_RETRIES || !turn_take(false))
        return;
    if (!context->retry_at_ns) {
        context->retry_at_ns = now_ns + (FIRST_RETRY_NS << context->retries);
    } else if (now_ns >= context->retry_at_ns) {
        context->retry_at_ns = 0;
        context->retries++;
        context->counters_failure = NULL;
        catalog_reconsider();
    }
    turn_end();
}

void measure_release(struct context *context) {
    turn_forbid();
    context->ended = true;
    bool switched = contexts_visit(context->handle);
    collect_release(context);
    sass_forget_context(&root.api, &context->device->sass, context->handle,
                        context->device->attributes.record.device);
    contexts_leave(switched);
    turn_allow();
}
