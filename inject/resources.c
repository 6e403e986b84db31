/* Contexts and modules as they come and go. */
#include "inject/callbacks.h"
#include "inject/captures.h"
#include "inject/handles.h"
#include "inject/measure.h"
#include "inject/modules.h"
#include "inject/root.h"
#include "inject/turn.h"
#include "inject/warm_up.h"
#include "inject/writer.h"

static void unload(CUcontext context, const CUpti_ModuleResourceData *module) {
    root_lock();
    modules_unload(context, module);
    handles_forget();
    root_unlock();
}

OFF_USUAL_PATH void resources_notify(CUpti_CallbackId id, const CUpti_ResourceData *data) {
    struct context *context = NULL;
    switch (id) {
    case CUPTI_CBID_RESOURCE_CU_INIT_FINISHED: /* Its data is NULL. */
        warm_up_start();
        break;
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
        contexts_note_created();
        writer_start();
        break;
    case CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING:
        context = contexts_find(data->context);
        if (context)
            measure_release(context);
        captures_end_context(data->context);
        contexts_end_green(data->context);
        unload(data->context, NULL);
        break;
    case CUPTI_CBID_RESOURCE_MODULE_LOADED:
        modules_load(data->context, data->resourceDescriptor);
        break;
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING:
        unload(data->context, data->resourceDescriptor);
        break;
    default:
        break;
    }
}

static void before_load(const struct call *call) {
    (void)call;
    modules_watch();
}

/* Each of these calls returns its module through its first argument. */
static void after_load(const struct call *call) {
    const cuModuleLoad_params *arguments = call->arguments;
    if (call->succeeded)
        modules_name_watched(*arguments->module);
}

static void after_get_function(const struct call *call) {
    const cuKernelGetFunction_params *arguments = call->arguments;
    CUmodule module = NULL;
    if (call->succeeded && root.api.cuFuncGetModule(&module, *arguments->pFunc) == CUDA_SUCCESS)
        modules_name_watched(module);
}

/* Results are read here, before the call: once CUPTI says that a context is being destroyed, the
 * driver holds locks that reading needs. */
static void before_destroy(const struct call *call) {
    const cuCtxDestroy_v2_params *arguments = call->arguments;
    struct context *context = contexts_find(arguments->ctx);
    if (context)
        measure_collect(context, URGENCY_LAST_CHANCE);
    turn_forbid();
}

static void before_release(const struct call *call) {
    const cuDevicePrimaryCtxReset_v2_params *arguments = call->arguments;
    for (struct context *context = contexts_all(); context; context = context->next)
        if (context->device->attributes.record.device == arguments->dev)
            measure_collect(context, URGENCY_LAST_CHANCE);
    turn_forbid();
}

static void after_end(const struct call *call) {
    (void)call;
    turn_allow();
}

const struct hook resource_hooks[] = {
    {DRIVER_CALL(cuModuleLoad), variants_before_load_file, after_load},
    {DRIVER_CALL(cuModuleLoadData), variants_before_load, after_load},
    {DRIVER_CALL(cuModuleLoadDataEx), variants_before_load, after_load},
    {DRIVER_CALL(cuModuleLoadFatBinary), variants_before_load, after_load},
    {DRIVER_CALL(cuLibraryLoadData), variants_before_load, NULL},
    {DRIVER_CALL(cuLibraryLoadFromFile), variants_before_load_file, NULL},
    {DRIVER_CALL(cuLibraryGetModule), before_load, after_load},
    {DRIVER_CALL(cuKernelGetFunction), before_load, after_get_function},
    {DRIVER_CALL(cuCtxDestroy), before_destroy, after_end},
    {DRIVER_CALL(cuCtxDestroy_v2), before_destroy, after_end},
    {DRIVER_CALL(cuDevicePrimaryCtxRelease), before_release, after_end},
    {DRIVER_CALL(cuDevicePrimaryCtxRelease_v2), before_release, after_end},
    {DRIVER_CALL(cuDevicePrimaryCtxReset), before_release, after_end},
    {DRIVER_CALL(cuDevicePrimaryCtxReset_v2), before_release, after_end},
    {0},
};
