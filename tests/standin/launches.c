/* The driver's forms of launch. Each has a callback id of its own. */
#include "tests/standin/standin.h"

CUresult launches_run(CUfunction handle, struct shape shape, CUstream stream, bool per_thread,
                      uint32_t correlation, uint32_t graph_id) {
    bool is_named = stream && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
    CUcontext context = is_named ? stream->context : driver_context();
    if (!handle || !shape.grid[0] || shape.block[0] > 1024)
        return CUDA_ERROR_INVALID_VALUE;
    CUfunction function = driver_function(handle, context);
    void **values = shape.values;
    shape.values = NULL;
    if (is_named && graphs_capture(stream, function, shape))
        return CUDA_SUCCESS;
    const struct behaviour *behaviour = standin_behaviour(function->code->name);
    enum oddity oddity = effects_oddity_of(function->code);
    static const struct code intruder = {.name = "intruder"};
    if (oddity == ODDITY_REFUSED)
        return CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES;
    if (oddity == ODDITY_JOINED)
        gpu_run((struct work){&intruder, shape, context->primary, .context_id = context->id});
    if (shape.is_cooperative)
        gpu_log("a cooperative launch");
    if (function->carveout)
        gpu_log("a launch with a carveout");
    if (function->cache_preference)
        gpu_log("a launch with a cache preference");
    effects_run(function, values);
    if (behaviour->required_threads && shape.block[0] == 1)
        shape.block[0] = behaviour->required_threads;
    shape.grid[0] *= behaviour->cluster_blocks ? behaviour->cluster_blocks : 1;
    gpu_run((struct work){function->code, shape, context->primary,
                          driver_stream(stream, per_thread), .correlation = correlation,
                          .graph_id = graph_id, .context_id = context->id});
    return CUDA_SUCCESS;
}

#define DIMENSION_PARAMETERS                                                                  \
    unsigned x, unsigned y, unsigned z, unsigned block_x, unsigned block_y, unsigned block_z, \
        unsigned shared_bytes
#define DIMENSIONS x, y, z, block_x, block_y, block_z, shared_bytes
#define RUN(per_thread, cooperative)                                                   \
    callbacks_exit(&call, launches_run(function,                                       \
                                       (struct shape){{x, y, z},                       \
                                                      {block_x, block_y, block_z},     \
                                                      shared_bytes,                    \
                                                      .is_cooperative = (cooperative), \
                                                      .values = values},               \
                                       stream, per_thread, call.data.correlationId, 0))

CUresult cuLaunchKernel(CUfunction function, DIMENSION_PARAMETERS, CUstream stream, void **values,
                        void **extra) {
    DRIVER_CALL(cuLaunchKernel, function, DIMENSIONS, stream, values, extra);
    return RUN(false, false);
}

CUresult cuLaunchKernel_ptsz(CUfunction function, DIMENSION_PARAMETERS, CUstream stream,
                             void **values, void **extra) {
    DRIVER_CALL(cuLaunchKernel_ptsz, function, DIMENSIONS, stream, values, extra);
    return RUN(true, false);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, DIMENSION_PARAMETERS, CUstream stream,
                                   void **values) {
    DRIVER_CALL(cuLaunchCooperativeKernel, function, DIMENSIONS, stream, values);
    return RUN(false, true);
}

CUresult cuLaunchCooperativeKernel_ptsz(CUfunction function, DIMENSION_PARAMETERS, CUstream stream,
                                        void **values) {
    DRIVER_CALL(cuLaunchCooperativeKernel_ptsz, function, DIMENSIONS, stream, values);
    return RUN(true, true);
}

static CUresult run_configured(struct api_call *call, const CUlaunchConfig *config,
                               CUfunction function, void **values, bool per_thread) {
    struct shape shape = {{config->gridDimX, config->gridDimY, config->gridDimZ},
                          {config->blockDimX, config->blockDimY, config->blockDimZ},
                          .shared_bytes = config->sharedMemBytes,
                          .values = values};
    for (const CUlaunchAttribute *at = config->attrs; at && at < config->attrs + config->numAttrs;
         at++) {
        if (at->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            shape.is_cooperative = at->value.cooperative;
        if (at->id == CU_LAUNCH_ATTRIBUTE_PRIORITY)
            shape.priority = at->value.priority;
        if (at->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
            shape.is_dependent = at->value.programmaticStreamSerializationAllowed;
    }
    return callbacks_exit(call, launches_run(function, shape, config->hStream, per_thread,
                                             call->data.correlationId, 0));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **values,
                          void **extra) {
    DRIVER_CALL(cuLaunchKernelEx, config, function, values, extra);
    return run_configured(&call, config, function, values, false);
}

CUresult cuLaunchKernelEx_ptsz(const CUlaunchConfig *config, CUfunction function, void **values,
                               void **extra) {
    DRIVER_CALL(cuLaunchKernelEx_ptsz, config, function, values, extra);
    return run_configured(&call, config, function, values, true);
}

CUresult cuLaunchGrid(CUfunction function, int width, int height) {
    DRIVER_CALL(cuLaunchGrid, function, width, height);
    struct shape shape = {{(unsigned)width, (unsigned)height, 1}, .block = {32, 1, 1}};
    return callbacks_exit(&call,
                          launches_run(function, shape, NULL, false, call.data.correlationId, 0));
}

/* A fill runs a kernel of the driver's, which the counters see and the trace does not. */
CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t count) {
    static const struct code fill = {.name = "memset", .text_bytes = 1600, .loads = 7};
    DRIVER_CALL(cuMemsetD8_v2, address, value, count);
    gpu_lock();
    counters_add(
        &(struct work){&fill, {{1, 1, 1}, .block = {32, 1, 1}}, .context = driver_context()});
    gpu_unlock();
    return callbacks_exit(&call, CUDA_SUCCESS);
}
