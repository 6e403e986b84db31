/* Every form of kernel launch, and the other calls that give a context work. */
#include "inject/launches.h"

#include "inject/bounds.h"
#include "inject/callbacks.h"
#include "inject/captures.h"
#include "inject/measure.h"
#include "inject/overlap.h"
#include "inject/root.h"
#include "inject/routine.h"
#include "inject/sampler.h"
#include "inject/timing.h"
#include "inject/turn.h"
#include "inject/waiting.h"

static bool is_skipped(struct kernel *kernel) {
    long skip = root.settings.number[SETTING_SKIP];
    return kernel->skipped < skip && kernel->skipped++ < skip;
}

struct request {
    CUfunction handle;
    struct dimensions dimensions;
    CUstream stream;
    bool is_dependent; /* It may start before the kernel ahead of it in its stream has ended. */
};

/* True if it is left to the estimate. */
static bool time_launch(const struct call *call, const struct request *request,
                        const struct launch *launch, bool skipped) {
    struct shape *shape = launch->shape;
    bool is_measured = launch->action != ACTION_PLAIN;
    bool is_first = !is_measured && !skipped && shape->first_launches < FIRST_TIMED_LAUNCHES;
    bool times_all = root.settings.number[SETTING_TRACE] == TRACE_ALL;
    if (!sampler_admit(call->caller, 1, is_measured || is_first || shape->is_long))
        return !skipped;
    /* Only now: a capture may have kept the trace off. */
    shape->first_launches += is_first;
    bool follows_traced = overlap_note_traced(call_stream(call, request->stream));
    bool may_hold_wait = request->is_dependent && !follows_traced && !times_all;
    timing_expect(call->data->correlationId, shape,
                  skipped || may_hold_wait || (is_measured && !times_all));
    return false;
}

STRAIGHT_LINE static void begin(const struct call *call, const struct request *request) {
    CUfunction handle = request->handle;
    const struct dimensions *dimensions = &request->dimensions;
    CUstream stream = call_stream(call, request->stream);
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
    if (shape && !skipped && !catalog_is_settled(shape, launch.context) && !shape->is_postponed)
        launch.action = measure_begin(launch.context, shape, call->data->correlationId);
    if (launch.action == ACTION_PLAIN)
        measure_admit(launch.context);
    if (shape) {
        gate_note_waiting(&launch.context->gate, shape->kernel->waiting_set);
        catalog_note_range(shape);
    } else {
        gate_note_waiting(&launch.context->gate, waiting_unknown_kernels());
    }
    if (shape && request->is_dependent && !shape->is_dependent)
        shape->is_dependent = true;
    if (shape && launch.action != ACTION_SASS)
        launch.is_untraced = time_launch(call, request, &launch, skipped);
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
    begin(call,
          &(struct request){arguments->f, DIMENSIONS_OF(arguments), arguments->hStream, false});
}

static void before_kernel_ex(const struct call *call) {
    const cuLaunchKernelEx_params *arguments = call->arguments;
    const CUlaunchConfig *config = arguments->config ? arguments->config : &(CUlaunchConfig){0};
    struct request request = {arguments->f, DIMENSIONS_OF(config), config->hStream, false};
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++) {
        const CUlaunchAttribute *attribute = &config->attrs[i];
        if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            request.is_dependent = attribute->value.programmaticStreamSerializationAllowed;
        else if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
            overlap_note_programmatic_event();
    }
    begin(call, &request);
}

/* In the oldest forms, earlier calls have set the block's size. */
static void before_old_form(const struct call *call) {
    const cuLaunch_params *arguments = call->arguments;
    begin(call, &(struct request){.handle = arguments->f});
}

static void before_old_async_form(const struct call *call) {
    const cuLaunchGridAsync_params *arguments = call->arguments;
    begin(call, &(struct request){.handle = arguments->f, .stream = arguments->hStream});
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
        if (context) {
            context->gate.intrusions++;
            gate_note_waiting(&context->gate, waiting_unknown_kernels());
        }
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
