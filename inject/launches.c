/* Every form of kernel launch, and the other calls that give a context work. */
#include "inject/launches.h"

#include "inject/bounds.h"
#include "inject/callbacks.h"
#include "inject/captures.h"
#include "inject/measure.h"
#include "inject/root.h"
#include "inject/routine.h"
#include "inject/sampler.h"
#include "inject/timing.h"
#include "inject/turn.h"

static bool is_skipped(struct kernel *kernel) {
    long skip = root.settings.number[SETTING_SKIP];
    return kernel->skipped < skip && kernel->skipped++ < skip;
}

/* True if it is left to the estimate. */
static bool time_launch(const struct call *call, struct shape *shape, bool is_measured,
                        bool skipped) {
    bool is_first = !is_measured && !skipped && shape->first_launches < FIRST_TIMED_LAUNCHES &&
                    shape->first_launches++ < FIRST_TIMED_LAUNCHES;
    bool times_all = root.settings.number[SETTING_TRACE] == TRACE_ALL;
    if (!sampler_admit(call->caller, 1, is_measured || is_first || shape->is_long))
        return !skipped;
    timing_expect(call->data->correlationId, shape, skipped || (is_measured && !times_all));
    return false;
}

STRAIGHT_LINE static void begin(const struct call *call, CUfunction handle,
                                const struct dimensions *dimensions, CUstream stream) {
    stream = call_stream(call, stream);
    struct launch launch = {0};
    if (!captures_include(stream)) {
        launch.is_counted = bounds_include_now();
        launch.context = contexts_get(contexts_of_stream(call->data->context, stream));
    }
    if (!launch.context) {
        CALL_REMEMBER(call, &launch);
        return;
    }
    contexts_note_stream(launch.context, stream);
    struct shape *shape = launch.shape =
        launch.is_counted ? catalog_shape(call->caller, launch.context, handle, dimensions) : NULL;
    bool skipped = shape && is_skipped(shape->kernel);
    if (shape && !skipped && !shape->settled && !shape->is_postponed)
        launch.action = measure_begin(launch.context, shape);
    if (launch.action == ACTION_PLAIN)
        measure_admit(launch.context);
    if (shape)
        catalog_note_range(shape);
    if (shape && launch.action != ACTION_SASS)
        launch.is_untraced = time_launch(call, shape, launch.action != ACTION_PLAIN, skipped);
    if (launch.is_untraced)
        routine_remember(call->caller, launch.context, handle, dimensions, shape);
    if (!launch.is_counted)
        sampler_suspend();
    CALL_REMEMBER(call, &launch);
}

static void count(struct shape *shape) {
    if (shape)
        shape->other_launches++;
    else
        root.uncounted_launches++;
}

static void after_launch(const struct call *call) {
    struct launch launch;
    CALL_RECALL(call, &launch);
    if (launch.is_untraced && call->succeeded)
        catalog_count_untraced(launch.shape, call->data->correlationId);
    else if (launch.is_counted && call->succeeded)
        count(launch.shape);
    else if (launch.shape)
        timing_cancel(call->data->correlationId);
    if (launch.action != ACTION_PLAIN)
        measure_end(launch.context, call->succeeded);
    else if (launch.context)
        gate_leave(&launch.context->gate);
}

/* The cooperative and per-thread forms start with the same arguments. */
static void before_kernel(const struct call *call) {
    const cuLaunchCooperativeKernel_params *arguments = call->arguments;
    begin(call, arguments->f, &DIMENSIONS_OF(arguments), arguments->hStream);
}

static void before_kernel_ex(const struct call *call) {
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

const struct hook launch_copy_hook = {0, 0, before_copy, after_launch};

const struct hook launch_hooks[] = {
    {DRIVER_CALL_ON_STREAM(cuLaunchKernel), before_kernel, after_launch},
    {DRIVER_CALL_ON_STREAM(cuLaunchCooperativeKernel), before_kernel, after_launch},
    {DRIVER_CALL_ON_STREAM(cuLaunchKernelEx), before_kernel_ex, after_launch},
    {DRIVER_CALL(cuLaunch), before_old_form, after_launch},
    {DRIVER_CALL(cuLaunchGrid), before_old_form, after_launch},
    {DRIVER_CALL(cuLaunchGridAsync), before_old_async_form, after_launch},
    {DRIVER_CALL(cuLaunchCooperativeKernelMultiDevice), before_multi_device, after_multi_device},
    {0},
};
