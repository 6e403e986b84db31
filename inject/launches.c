/* Every form of kernel launch, and the other calls that give a context work. */
#include "inject/bounds.h"
#include "inject/callbacks.h"
#include "inject/captures.h"
#include "inject/measure.h"
#include "inject/root.h"
#include "inject/sampler.h"
#include "inject/timing.h"
#include "inject/turn.h"

struct launch {
    struct context *context;
    struct shape *shape;
    enum action action;
    bool is_counted;
};

static bool is_skipped(struct kernel *kernel) {
    long skip = root.settings.number[SETTING_SKIP];
    return RARELY(kernel->skipped < skip) && kernel->skipped++ < skip;
}

static void time_launch(const struct call *call, struct shape *shape, bool is_measured,
                        bool skipped) {
    bool is_first = RARELY(shape->first_launches < FIRST_TIMED_LAUNCHES) && !is_measured &&
                    !skipped && shape->first_launches++ < FIRST_TIMED_LAUNCHES;
    bool times_all = root.settings.number[SETTING_TRACE] == TRACE_ALL;
    if (RARELY(sampler_admit(call->caller, 1, is_measured || is_first || shape->is_long)))
        timing_expect(call->data->correlationId, shape, skipped || (is_measured && !times_all));
    else if (USUALLY(!skipped))
        catalog_note_untraced(shape, 1, call->data->correlationId);
}

static enum action admit(const struct call *call, struct context *context, struct shape *shape) {
    bool skipped = is_skipped(shape->kernel);
    enum action action = ACTION_PLAIN;
    if (RARELY(!shape->settled) && !skipped && !shape->is_postponed)
        action = measure_begin(context, shape);
    if (action == ACTION_PLAIN)
        measure_admit(context);
    catalog_note_range(shape);
    if (action != ACTION_SASS)
        time_launch(call, shape, action != ACTION_PLAIN, skipped);
    return action;
}

static struct launch plan(const struct call *call, CUfunction handle,
                          const struct dimensions *dimensions, CUstream stream) {
    if (captures_include(stream))
        return (struct launch){0};
    bool is_counted = bounds_include_now();
    struct context *context = contexts_get(contexts_of_stream(call->data->context, stream));
    if (RARELY(!context))
        return (struct launch){.is_counted = is_counted};
    contexts_note_stream(context, stream);
    struct shape *shape =
        USUALLY(is_counted) ? catalog_shape(call->caller, context, handle, dimensions) : NULL;
    if (USUALLY(shape))
        return (struct launch){context, shape, admit(call, context, shape), is_counted};
    measure_admit(context);
    if (!is_counted)
        sampler_suspend();
    return (struct launch){.context = context, .is_counted = is_counted};
}

static void begin(const struct call *call, CUfunction handle, const struct dimensions *dimensions,
                  CUstream stream) {
    struct launch launch = plan(call, handle, dimensions, call_stream(call, stream));
    CALL_REMEMBER(call, &launch);
}

static void count(struct shape *shape) {
    if (USUALLY(shape))
        shape->launches++;
    else
        root.uncounted_launches++;
}

void launches_after(const struct call *call) {
    struct launch launch;
    CALL_RECALL(call, &launch);
    if (USUALLY(launch.is_counted && call->succeeded))
        count(launch.shape);
    else if (launch.shape)
        timing_cancel(call->data->correlationId);
    if (launch.action != ACTION_PLAIN)
        measure_end(launch.context, call->succeeded);
    else if (USUALLY(launch.context))
        gate_leave(&launch.context->gate);
}

/* The cooperative and per-thread forms start with the same arguments. */
void launches_before_kernel(const struct call *call) {
    const cuLaunchCooperativeKernel_params *arguments = call->arguments;
    begin(call, arguments->f, &DIMENSIONS_OF(arguments), arguments->hStream);
}

STARTS_USUAL_PATH static void before_kernel_ex(const struct call *call) {
    const cuLaunchKernelEx_params *arguments = call->arguments;
    const CUlaunchConfig *config = arguments->config ? arguments->config : &(CUlaunchConfig){0};
    begin(call, arguments->f, &DIMENSIONS_OF(config), config->hStream);
}

/* In the oldest forms, earlier calls have set the block's size. */
static void before_old_form(const struct call *call) {
    const cuLaunch_params *arguments = call->arguments;
    begin(call, arguments->f, &(struct dimensions){0}, NULL);
}

static void before_old_async_form(const struct call *call) {
    const cuLaunchGridAsync_params *arguments = call->arguments;
    begin(call, arguments->f, &(struct dimensions){0}, arguments->hStream);
}

static void before_multi_device(const struct call *call) {
    (void)call;
    turn_forbid();
}

static void after_multi_device(const struct call *call) {
    const cuLaunchCooperativeKernelMultiDevice_params *arguments = call->arguments;
    for (unsigned i = 0; call->succeeded && bounds_include_now() && i < arguments->numDevices;
         i++) {
        const CUDA_LAUNCH_PARAMS *part = &arguments->launchParamsList[i];
        struct context *context = contexts_get(contexts_of_stream(NULL, part->hStream));
        count(context ? catalog_shape(call->caller, context, part->function, &DIMENSIONS_OF(part))
                      : NULL);
        if (context)
            context->gate.intrusions++;
    }
    turn_allow();
}

static void before_copy(const struct call *call) {
    struct context *context = contexts_find(call->data->context);
    if (context)
        measure_admit(context);
    CALL_REMEMBER(call, &(struct launch){.context = context});
}

const struct hook launch_copy_hook = {0, 0, before_copy, launches_after};

const struct hook launch_hooks[] = {
    {DRIVER_CALL_ON_STREAM(cuLaunchKernel), launches_before_kernel, launches_after},
    {DRIVER_CALL_ON_STREAM(cuLaunchCooperativeKernel), launches_before_kernel, launches_after},
    {DRIVER_CALL_ON_STREAM(cuLaunchKernelEx), before_kernel_ex, launches_after},
    {DRIVER_CALL(cuLaunch), before_old_form, launches_after},
    {DRIVER_CALL(cuLaunchGrid), before_old_form, launches_after},
    {DRIVER_CALL(cuLaunchGridAsync), before_old_async_form, launches_after},
    {DRIVER_CALL(cuLaunchCooperativeKernelMultiDevice), before_multi_device, after_multi_device},
    {0},
};
