/* Every form of kernel launch, and the other calls that give a context work. */
#include "base/clock.h"
#include "base/hot_path.h"
#include "inject/hooks/hook.h"
#include "inject/hooks/region.h"
#include "inject/measure/collectors.h"
#include "inject/measure/isolation.h"
#include "inject/measure/measure.h"
#include "inject/measure/sampling_phases.h"
#include "inject/state/captures.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"
#include "inject/state/waiting.h"
#include "inject/timing/expected.h"
#include "inject/timing/overlap.h"
#include "inject/timing/tracing.h"

/* What the program asks for, in whichever form. */
struct request {
    CUfunction handle;
    struct dimensions dimensions;
    CUstream stream;
    bool is_dependent; /* It may start before the kernel ahead of it in its stream has ended. */
};

/* From the hook before the call to the hook after it. */
struct launch {
    struct context *context; /* NULL if nothing will run, as in a capture. */
    struct shape *shape;     /* NULL if it is not recorded, or not known. */
    bool is_recorded, is_measured;
    bool is_in_gap; /* It is not traced, and its time is estimated from its neighbours'. */
};

/* Counts the launch towards --skip, and says whether it is within that. */
static bool is_skipped(struct kernel *kernel) {
    long skip = root.settings.number[SETTING_SKIP];
    return kernel->skipped_launches < skip && kernel->skipped_launches++ < skip;
}

/* Gives the launch to a collector of its own, or else to PC sampling, if either is due. A short
 * kernel is sampled only once the others are done with it, as they would end the sampling. */
static enum collector_id offer(struct context *context, struct shape *shape, uint32_t correlation) {
    enum collector_id collector = COLLECTOR_NONE;
    if (measure_may_want(context, shape))
        collector = measure_begin(context, shape, correlation);
    if (collector != COLLECTOR_NONE || !sampling_phases_is_wanted(context, shape))
        return collector;
    bool was_done = shapes_is_done(shape, context);
    sampling_phases_begin(context, shape->kernel);
    /* If that failed, the others may have their chance again. */
    return was_done && measure_may_want(context, shape) ? measure_begin(context, shape, correlation)
                                                        : COLLECTOR_NONE;
}

static void begin_recorded(const struct call *call, const struct request *request, CUstream stream,
                           struct launch *launch) {
    struct shape *shape = launch->shape;
    struct traced_launch traced = {.shape = shape,
                                   .stream = stream,
                                   .correlation = call->data->correlationId,
                                   .is_skipped = is_skipped(shape->kernel),
                                   .is_dependent = request->is_dependent};
    enum collector_id collector = COLLECTOR_NONE;
    if (!traced.is_skipped)
        collector = offer(launch->context, shape, traced.correlation);
    else if (launch->context->sampling.is_on)
        sampling_phases_interrupt(launch->context);
    launch->is_measured = traced.is_measured = collector != COLLECTOR_NONE;
    if (launch->context->sampling.is_on && !launch->is_measured &&
        shape->kernel->has_separate_callees)
        sampling_phases_separate(launch->context, shape->kernel);
    if (!launch->is_measured)
        measure_begin_other_work(launch->context, shape->kernel->waiting_set);
    region_note_range(shape);
    atomic_store_explicit(&shape->launches.last_ns, clock_rough_ns(), memory_order_relaxed);
    if (request->is_dependent && !shape->launches.is_dependent)
        shape->launches.is_dependent = true;
    if (!launch->is_measured || !collector_table[collector].patches_code)
        launch->is_in_gap = !tracing_begin_launch(call->thread, &traced) && !traced.is_skipped;
}

static void begin(const struct call *call, const struct request *request) {
    CUstream stream = call_stream(call, request->stream);
    struct launch launch = {0};
    if (!captures_include(stream)) {
        launch.is_recorded = region_is_open();
        launch.context = contexts_get(contexts_of_stream(call->data->context, stream));
    }
    if (launch.context)
        contexts_note_stream(launch.context, stream);
    if (launch.context && launch.is_recorded)
        launch.shape =
            shapes_of_launch(call->thread, launch.context, request->handle, &request->dimensions);
    if (launch.shape) {
        begin_recorded(call, request, stream, &launch);
    } else if (launch.context) {
        if (!launch.is_recorded && launch.context->sampling.is_on)
            sampling_phases_interrupt(launch.context);
        measure_begin_other_work(launch.context, WAITING_UNKNOWN_KERNELS);
        if (!launch.is_recorded)
            tracing_suspend();
    }
    CALL_REMEMBER(call, &launch);
}

static void count(struct shape *shape) {
    if (shape)
        shape->launches.other++;
    else
        root.uncounted_launches++;
}

static void count_in_gap(struct shape_launches *launches, uint32_t correlation) {
    atomic_store_explicit(&launches->last_untraced_correlation, correlation, memory_order_relaxed);
    launches->untraced++;
}

HOT_PATH static void after_launch(const struct call *call) {
    struct launch launch;
    CALL_RECALL(call, &launch);
    if (launch.is_in_gap && call->succeeded)
        count_in_gap(&launch.shape->launches, call->data->correlationId);
    else if (launch.is_recorded && call->succeeded)
        count(launch.shape);
    else if (launch.shape)
        expected_cancel_launch(call->data->correlationId);
    if (launch.is_measured)
        measure_end(launch.context, call->succeeded);
    else if (launch.context)
        measure_end_other_work(launch.context);
}

/* The cooperative and per-thread forms start with the same arguments. */
HOT_PATH static void before_kernel(const struct call *call) {
    const cuLaunchCooperativeKernel_params *arguments = call->arguments;
    begin(call,
          &(struct request){arguments->f, DIMENSIONS_OF(arguments), arguments->hStream, false});
}

HOT_PATH static void before_kernel_ex(const struct call *call) {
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

/* A launch on several devices is only counted. No measurement starts while it is being made. */
static void before_multi_device(const struct call *call) {
    (void)call;
    profiler_lock_withhold();
}

static void after_multi_device(const struct call *call) {
    const cuLaunchCooperativeKernelMultiDevice_params *arguments = call->arguments;
    for (unsigned i = 0; call->succeeded && region_is_open() && i < arguments->numDevices; i++) {
        const CUDA_LAUNCH_PARAMS *part = &arguments->launchParamsList[i];
        struct context *context = contexts_get(contexts_of_stream(NULL, part->hStream));
        count(context
                  ? shapes_of_launch(call->thread, context, part->function, &DIMENSIONS_OF(part))
                  : NULL);
        if (context)
            isolation_note_intrusion(&context->isolation);
    }
    profiler_lock_allow();
}

static void before_copy(const struct call *call) {
    struct context *context = contexts_find(call->data->context);
    if (context)
        measure_begin_other_work(context, 0);
    CALL_REMEMBER(call, &(struct launch){.context = context});
}

const struct hook copy_hook = {0, 0, before_copy, after_launch};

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
