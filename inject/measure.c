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

/* An enabled range profiler slows every launch, but enabling it again takes half a second. So it is
 * disabled after this many launches without use, and after twice as many the next time. */
enum { REST_AFTER_LAUNCHES = 50000 };

#define DECODE_AFTER_NS (500 * MILLISECOND)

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

static enum action choose(const struct context *context, struct shape *shape, bool *eagerly) {
    root_lock();
    struct conditions conditions = review(context, shape);
    enum action action = policy_next(&shape->progress, &conditions);
    if (action == ACTION_PLAIN)
        policy_count(&shape->progress, action);
    root_unlock();
    *eagerly = conditions.can_patch_eagerly;
    return action;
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

    root_lock();
    shape->progress.outlived |= overdue && failure;
    if (ended_alone)
        shape->progress.alone_ns = alone_ns;
    root_unlock();
    note_failure(context, shape, measurement->action, failure);
    measurement->shape = NULL;
}

/* Needs the turn. Unless the context stays busy, no measurement is open afterwards. */
static enum drained quiet_down(struct context *context, bool insist) {
    enum drained drained = gate_drain(&context->gate, context->handle, insist);
    if (drained != DRAINED_BUSY && context->measurement.shape)
        finish(context, drained, true);
    return drained;
}

static void end_turn(struct context *context) {
    context->gate.state = context->measurement.shape ? GATE_OVERDUE : GATE_OPEN;
    turn_end();
}

/* A patched kernel has been seen to end alone, so it is only slow: it gets a second deadline. */
static bool deserves_more_time(struct context *context) {
    struct measurement *measurement = &context->measurement;
    bool deserves = measurement->shape && measurement->action == ACTION_SASS &&
                    !measurement->given_more_time &&
                    context->gate.intrusions == measurement->intrusions;
    measurement->given_more_time = true;
    return deserves;
}

static const char *start(struct context *context, struct shape *shape, enum action action,
                         bool eagerly) {
    enum drained drained = quiet_down(context, deserves_more_time(context));
    if (drained != DRAINED_IDLE)
        return drained == DRAINED_BUSY ? busy : faulted;
    struct measurement measurement = {shape, action, context->gate.intrusions, 0, false, false};
    int64_t started_ns = clock_now_ns();
    const char *failure = collect_begin(context, action, eagerly);
    sampler_charge_measurement(clock_now_ns() - started_ns);
    root_lock();
    if (action != ACTION_COUNTERS || !context->counters_failure)
        policy_count(&shape->progress, action);
    root_unlock();
    if (!failure)
        context->measurement = measurement;
    return failure;
}

enum action measure_begin(struct context *context, struct shape *shape) {
    bool eagerly = false;
    enum action action = choose(context, shape, &eagerly);
    if (action == ACTION_PLAIN)
        return action;
    if (!sampler_can_afford_measurement()) {
        note_failure(context, shape, action,
                     "the budget for measuring was spent; raise --overhead");
        return ACTION_PLAIN;
    }
    if (!turn_take(true)) {
        note_failure(context, shape, action,
                     turn_is_wanted_back() ? "it ran while a stream was capturing" : busy);
        return ACTION_PLAIN;
    }
    action = choose(context, shape, &eagerly); /* Another thread may have measured it meanwhile. */
    bool switched = contexts_visit(context->handle);
    const char *failure = action == ACTION_PLAIN ? NULL : start(context, shape, action, eagerly);
    if (action == ACTION_COUNTERS && failure && failure == context->counters_failure) {
        action = choose(context, shape, &eagerly); /* The launch can still serve the others. */
        failure = action == ACTION_PLAIN ? NULL : start(context, shape, action, eagerly);
    }
    contexts_leave(switched);
    if (failure)
        note_failure(context, shape, action, failure);
    if (action != ACTION_PLAIN && !failure)
        return action;
    end_turn(context);
    return ACTION_PLAIN;
}

void measure_end(struct context *context, bool launched) {
    struct measurement *measurement = &context->measurement;
    measurement->launch_failed = !launched;
    measurement->launched_ns = clock_now_ns();
    bool switched = contexts_visit(context->handle);
    enum drained drained = gate_drain(&context->gate, context->handle, true);
    if (drained != DRAINED_BUSY)
        finish(context, drained, false);
    else
        note_failure(context, measurement->shape, measurement->action,
                     "it was still running when the recording ended");
    contexts_leave(switched);
    end_turn(context);
}

void measure_admit(struct context *context) {
    if (context->gate.state == GATE_OVERDUE && turn_take(false)) {
        bool switched = contexts_visit(context->handle);
        if (context->measurement.shape)
            quiet_down(context, deserves_more_time(context));
        contexts_leave(switched);
        end_turn(context);
    }
    gate_enter(&context->gate);
}

void measure_collect(struct context *context, enum urgency urgency) {
    bool last = urgency != URGENCY_ROUTINE;
    int64_t since_ns = context->undecoded_since_ns;
    bool is_due = urgency == URGENCY_EXIT ||
                  (since_ns && (last || clock_now_ns() - since_ns > DECODE_AFTER_NS));
    if ((!is_due && context->gate.state != GATE_OVERDUE) || !turn_take(last))
        return;
    if (!context->ended) {
        bool switched = contexts_visit(context->handle);
        if (quiet_down(context, last) != DRAINED_BUSY)
            collect_decode(context);
        contexts_note_stack_limit(context);
        contexts_leave(switched);
    }
    end_turn(context);
}

void measure_rest(struct context *context, int64_t launches) {
    if (!turn_take(false))
        return;
    if (context->launches_at_last_use == UNKNOWN)
        context->launches_at_last_use = launches;
    if (!context->ended && context->counters && !context->undecoded_since_ns &&
        !context->measurement.shape &&
        launches - context->launches_at_last_use > (int64_t)REST_AFTER_LAUNCHES << context->rests) {
        bool switched = contexts_visit(context->handle);
        if (quiet_down(context, false) == DRAINED_IDLE) {
            collect_release(context);
            context->rests++;
        }
        contexts_leave(switched);
    }
    end_turn(context);
}

void measure_release(struct context *context) {
    turn_forbid();
    context->ended = true;
    collect_release(context);
    turn_allow();
}
