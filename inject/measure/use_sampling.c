#include "inject/measure/use_sampling.h"

#include "collectors/trace.h"
#include "inject/measure/sample_batch.h"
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

const struct explanation *use_sampling_start(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct reason why;
    warm_up_wait();
    /* A start that another process refuses ends the trace, and has crashed a program. */
    bool may_start = counters_are_free(root_api(), context->handle, &why);
    root_register_at_exit();
    if (!may_start)
        return give_up(context, &why);
    tracing_keep_on();
    sampling->is_on = sampling_start(root_api(), context->handle, sampling->period_log2,
                                     &sampling->session, &why);
    root_register_at_exit();
    if (sampling->is_on)
        return NULL;
    if (sampling->session)
        return leave_on(context, &sampling->session, &why);
    if (why.code == REASON_COUNTERS_TAKEN)
        notes_warn(
            "later launches may not be timed: CUPTI ends its trace when sampling is refused");
    tracing_let_go();
    return give_up(context, &why);
}

/* A reading that fails halfway may hold only some of a kernel's instructions, so it is dropped. */
void use_sampling_read(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct sample_batch batch = {0};
    struct reason why;
    if (!sampling->session || context->measuring.failures[COLLECTOR_SAMPLING])
        return;
    struct sampling_totals before = sampling->totals;
    if (sampling_read(sampling->session, sample_batch_add, &batch, &sampling->totals, &why)) {
        batch.lacks_much = sampling->totals.unplaced - before.unplaced >
                           (sampling->totals.samples - before.samples) / 10;
        sample_batch_deliver(&batch, context->device->attributes.record.device);
    } else {
        sample_batch_clear(&batch);
        give_up(context, &why);
    }
}

void use_sampling_separate(struct context *context) {
    struct sampling *session = context->sampling.session;
    struct reason why;
    if (!session || context->measuring.failures[COLLECTOR_SAMPLING])
        return;
    bool is_stopped = sampling_stop(session, &why);
    if (is_stopped)
        use_sampling_read(context);
    if (!is_stopped || !sampling_resume(session, &why))
        give_up(context, &why);
}

void use_sampling_stop(struct context *context) {
    struct context_sampling *sampling = &context->sampling;
    struct reason why;
    if (!sampling->session || context->measuring.is_destroyed)
        return;
    if (sampling_stop(sampling->session, &why))
        use_sampling_read(context);
    else
        give_up(context, &why);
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
