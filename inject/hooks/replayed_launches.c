/* The forms of launch that a replay can take up, and the settings that they run with. */
#include "inject/hooks/hook.h"
#include "inject/hooks/region.h"
#include "inject/replay/cache_preferences.h"
#include "inject/replay/orders.h"
#include "inject/state/captures.h"

static void offer(const struct call *call, struct program_launch launch) {
    CUstream stream = launch.config.hStream = call_stream(call, launch.config.hStream);
    if (captures_include(stream) || !region_is_open())
        return;
    struct context *context = contexts_get(contexts_of_stream(call->data->context, stream));
    const struct shape *shape = context ? shapes_of_launch(call->thread, context, launch.handle,
                                                           &DIMENSIONS_OF(&launch.config))
                                        : NULL;
    if (shape)
        orders_offer_launch(context, shape, &launch);
}

/* The plain form starts with the same arguments as the cooperative one. */
static struct program_launch launch_of(const struct call *call) {
    const cuLaunchCooperativeKernel_params *given = call->arguments;
    return (struct program_launch){given->f,
                                   {given->gridDimX, given->gridDimY, given->gridDimZ,
                                    given->blockDimX, given->blockDimY, given->blockDimZ,
                                    given->sharedMemBytes, given->hStream, NULL, 0},
                                   given->kernelParams,
                                   NULL};
}

static void before_kernel(const struct call *call) {
    struct program_launch launch = launch_of(call);
    launch.extra = ((const cuLaunchKernel_params *)call->arguments)->extra;
    offer(call, launch);
}

static void before_cooperative(const struct call *call) {
    CUlaunchAttribute cooperative = {CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
    struct program_launch launch = launch_of(call);
    launch.config.attrs = &cooperative;
    launch.config.numAttrs = 1;
    offer(call, launch);
}

static void before_kernel_ex(const struct call *call) {
    const cuLaunchKernelEx_params *given = call->arguments;
    if (given->config)
        offer(call,
              (struct program_launch){given->f, *given->config, given->kernelParams, given->extra});
}

static void after_set_cache_preference(const struct call *call) {
    const cuFuncSetCacheConfig_params *given = call->arguments; /* Both forms start alike. */
    if (call->succeeded)
        cache_preferences_set(given->hfunc, given->config);
}

const struct hook replayed_launch_hooks[] = {
    {DRIVER_CALL_ON_STREAM(cuLaunchKernel), before_kernel, NULL},
    {DRIVER_CALL_ON_STREAM(cuLaunchCooperativeKernel), before_cooperative, NULL},
    {DRIVER_CALL_ON_STREAM(cuLaunchKernelEx), before_kernel_ex, NULL},
    {DRIVER_CALL(cuFuncSetCacheConfig), NULL, after_set_cache_preference},
    {DRIVER_CALL(cuKernelSetCacheConfig), NULL, after_set_cache_preference},
    {0},
};
