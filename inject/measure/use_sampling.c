#include "inject/measure/use_sampling.h"

#include "collectors/trace.h"
#include "inject/measure/gpu_turn.h"
#include "inject/measure/isolation.h"
#include "inject/measure/sample_batch.h"
#include "inject/measure/use_counters.h"
#include "inject/measure/warm_up.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"
#include "inject/timing/tracing.h"

static const struct explanation *give_up(struct context *context, const struct reason *why) {
    notes_warn("kernels are not sampled: %s", why->text);
    return contexts_fail_collector(context, COLLECTOR_SAMPLING, notes_keep(why));
}

/* Starting the counters beside it would fail, and reading them then crashes. */
static const struct explanation *leave_on(struct context *context, struct sampling **session,
                                          const struct reason *why) {
    notes_warn("sampling could not be ended, so nothing more is measured: %s", why->text);
    context->sampling.abandoned = *session;
    *session = NULL;
    struct reason lasting; /* Without the code, so that it is never retried. */
    reason_format(&lasting, "sampling could not be ended: %s", why->text);
    const struct explanation *failure = notes_keep(&lasting);
    FOR_EACH_COLLECTOR (id)
        contexts_fail_collector(context, id, failure);
    return failure;
}

/* Gives back the counters, and says whether they are free. If this context had them, they are. */
static bool clear_counters(struct context *context, struct reason *why) {
    bool were_held = context->measuring.counters && counters_are_held(context->measuring.counters);
    use_counters_stop(context);
    return were_held || counters_are_free(root_api(), context->handle, why);
}

/* A start that another process refuses ends the trace, and has crashed a program. So this makes
 * sure first, and keeps other ranks from coming between that and the start. */
static bool start_if_free(struct context *context, struct reason *why) {
    struct context_sampling *sampling = &context->sampling;
    if (!gpu_turn_take(context->device, why))
        return false;
    if (clear_counters(context, why)) {
        tracing_keep_on();
        sampling->is_on = sampling_start(root_api(), context->handle, sampling->period_log2,
                                         &sampling->session, why);
        if (!sampling->session)
            tracing_let_go();
        if (!sampling->is_on && why->code == REASON_COUNTERS_TAKEN)
            notes_warn(
                "later launches may not be timed: CUPTI ends its trace when sampling is refused");
    }
    gpu_turn_end();
    return sampling->is_on;
}

const struct explanation *use_sampling_start(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct reason why;
    sampling->has_lost_code = false;
    bool has_started = warm_up_wait_for_use(&why) && start_if_free(context, &why);
    root_register_at_exit();
    if (has_started)
        return NULL;
    return sampling->session ? leave_on(context, &sampling->session, &why) : give_up(context, &why);
}

/* A reading that fails halfway may hold only some of a kernel's instructions, so it is dropped. */
void use_sampling_read(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct sample_batch batch = {0};
    struct reason why;
    if (!sampling->session || context->measuring.failures[COLLECTOR_SAMPLING])
        return;
    struct sampling_totals before = sampling->totals;
    if (!sampling_read(sampling->session, sample_batch_add, &batch, &sampling->totals, &why)) {
        batch.is_incomplete = true;
        give_up(context, &why);
    }
    batch.is_incomplete |= sampling->has_lost_code;
    batch.samples = sampling->totals.samples - before.samples;
    batch.unplaced = sampling->totals.unplaced - before.unplaced;
    sample_batch_deliver(&batch, context->device->attributes.record.device);
}

/* Stops, and reads the last samples. The context stays isolated for as long as that takes. */
static bool stop(struct context *context) {
    struct reason why;
    enum isolation_state before = context->isolation.state;
    isolation_set(&context->isolation, ISOLATION_STARTING_CUPTI);
    bool is_stopped = sampling_stop(context->sampling.session, &why);
    isolation_set(&context->isolation, before);
    if (is_stopped)
        use_sampling_read(context);
    else
        give_up(context, &why);
    return is_stopped;
}

void use_sampling_separate(struct context *context) {
    struct reason why;
    if (context->sampling.session && !context->measuring.failures[COLLECTOR_SAMPLING] &&
        stop(context) && !sampling_resume(context->sampling.session, &why))
        give_up(context, &why);
}

void use_sampling_stop(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct reason why;
    if (!sampling->session || context->measuring.is_destroyed)
        return;
    stop(context);
    if (sampling_end(sampling->session, &why))
        tracing_let_go();
    else
        leave_on(context, &sampling->session, &why);
    sampling->session = NULL;
    sampling->is_on = false;
    if (sampling->totals.dropped > sampling->totals.samples / 100)
        notes_remark("the GPU dropped %lld of %lld PC samples", (long long)sampling->totals.dropped,
                     (long long)sampling->totals.samples);
    sampling->totals = (struct sampling_totals){0};
}

void use_sampling_before_patch(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct reason why;
    if (root_sampling_mode() == SAMPLING_NEVER || context->measuring.failures[COLLECTOR_SAMPLING]) {
        sampling->has_missed_patch = true;
    } else if (sampling_stand_by(root_api(), context->handle, &sampling->standby, &why)) {
        /* The trace cannot be turned on beside it, so it stays off past the patch's own pause. */
        sampling->holds_trace_off = trace_pause(&why);
    } else {
        sampling->has_missed_patch = true;
        if (sampling->standby)
            leave_on(context, &sampling->standby, &why);
        else
            give_up(context, &why);
    }
}

void use_sampling_after_patch(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct reason why;
    if (sampling->standby && context->measuring.is_destroyed)
        sampling->abandoned = sampling->standby;
    else if (sampling->standby && !sampling_end(sampling->standby, &why))
        leave_on(context, &sampling->standby, &why);
    sampling->standby = NULL;
    if (sampling->holds_trace_off)
        trace_resume(&why);
    sampling->holds_trace_off = false;
}
