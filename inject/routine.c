#include "inject/routine.h"

#include "base/slot.h"
#include "inject/bounds.h"
#include "inject/callbacks.h"
#include "inject/captures.h"
#include "inject/handles.h"
#include "inject/launches.h"
#include "inject/sampler.h"

enum { ROUTINE_BITS = 9 };

struct routine {
    CUfunction handle;
    struct dimensions dimensions;
    uint64_t generation; /* Of the handles. */
    struct context *context;
    struct shape *shape;
};

static struct routine *place_of(const struct caller *caller, CUcontext context, CUfunction handle,
                                const struct dimensions *dimensions) {
    uint64_t grid = (uint64_t)dimensions->grid[0] << 32 ^ (uint64_t)dimensions->grid[1] << 48;
    return &caller->routines[slot_of((uintptr_t)handle + (uintptr_t)context + grid, ROUTINE_BITS)];
}

void routine_remember(struct caller *caller, struct context *context, CUfunction handle,
                      const struct dimensions *dimensions, struct shape *shape) {
    if (shape->first_launches < FIRST_TIMED_LAUNCHES)
        return;
    if (!caller->routines)
        caller->routines = caller_allocate(caller, 1 << ROUTINE_BITS, sizeof *caller->routines);
    if (caller->routines)
        *place_of(caller, context->handle, handle, dimensions) =
            (struct routine){handle, *dimensions, handles_generation(), context, shape};
}

static bool is_of(const struct routine *routine, CUcontext context, CUfunction handle,
                  const struct dimensions *dimensions) {
    return USUALLY(routine->generation == handles_generation()) &&
           USUALLY(routine->handle == handle) && USUALLY(routine->context->handle == context) &&
           USUALLY(memcmp(&routine->dimensions, dimensions, sizeof *dimensions) == 0);
}

static bool begin(const struct call *call, CUfunction handle, const struct dimensions *dimensions,
                  CUstream stream) {
    struct caller *caller = call->caller;
    CUcontext current = call->data->context;
    const struct routine *routine = place_of(caller, current, handle, dimensions);
    struct launch launch = {routine->context, routine->shape, ACTION_PLAIN, .is_counted = true,
                            .is_untraced = true};
    stream = call_stream(call, stream);
    if (RARELY(!is_of(routine, current, handle, dimensions) ||
               !catalog_is_settled(launch.shape, launch.context) || launch.shape->is_long ||
               captures_any_open() || !bounds_include_now() ||
               !contexts_surely_has_stream(current, stream) || !sampler_pass_untraced(caller)))
        return false;
    contexts_note_stream(launch.context, stream);
    if (RARELY(!gate_enter_if_open(&launch.context->gate)))
        return false;
    gate_note_waiting(&launch.context->gate, launch.shape->kernel->waiting_set);
    CALL_REMEMBER(call, &launch);
    caller->open.depth = 1;
    return true;
}

/* Whichever way the launch began. */
static bool end(const struct call *call) {
    struct launch launch;
    CALL_RECALL(call, &launch);
    if (RARELY(*(const CUresult *)call->data->functionReturnValue != CUDA_SUCCESS ||
               !launch.is_untraced || launch.action != ACTION_PLAIN))
        return false;
    catalog_count_untraced(launch.shape, call->data->correlationId);
    gate_leave(&launch.context->gate);
    call->caller->open.depth = 0;
    return true;
}

bool routine_take(CUpti_CallbackId id, const CUpti_CallbackData *data) {
    bool is_plain = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel ||
                    id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz;
    if (RARELY(!is_plain && id != CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx &&
               id != CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz))
        return false;
    struct call call = {
        .data = data,
        .caller = caller_get(),
        .per_thread = id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel_ptsz ||
                      id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx_ptsz,
    };
    const struct open_call *open = &call.caller->open;
    if (RARELY(open->in_library))
        return false;
    if (data->callbackSite != CUPTI_API_ENTER)
        return USUALLY(open->depth == 1) && end(&call);
    if (RARELY(open->depth || !call.caller->routines))
        return false;
    const cuLaunchKernel_params *plain = data->functionParams;
    if (USUALLY(is_plain))
        return begin(&call, plain->f, &DIMENSIONS_OF(plain), plain->hStream);
    const cuLaunchKernelEx_params *ex = data->functionParams;
    return ex->config && begin(&call, ex->f, &DIMENSIONS_OF(ex->config), ex->config->hStream);
}
