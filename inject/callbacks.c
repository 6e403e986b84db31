#include "inject/callbacks.h"

#include <errno.h>

#include "base/text.h"
#include "inject/root.h"
#include "inject/routine.h"

static const struct hook *hooks[CUPTI_DRIVER_TRACE_CBID_SIZE];

static void notify_call(struct caller *caller, CUpti_CallbackId id,
                        const CUpti_CallbackData *data) {
    const struct hook *hook = id < COUNT_OF(hooks) ? hooks[id] : NULL;
    if (!hook)
        return;
    bool entering = data->callbackSite == CUPTI_API_ENTER;
    struct open_call *open = &caller->open;
    if (entering ? open->depth++ > 0 : open->depth == 0 || --open->depth > 0)
        return;
    struct call call = {
        .data = data,
        .arguments = data->functionParams,
        .caller = caller,
        .per_thread = id == hook->per_thread_id,
        .succeeded = !entering && *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS,
    };
    void (*handle)(const struct call *) = entering ? hook->before : hook->after;
    if (handle)
        handle(&call);
}

__attribute__((noinline)) static void dispatch(CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                               const void *data) {
    int saved_errno = errno;
    struct caller *caller = caller_get();
    bool was_in_library = caller->open.in_library;
    caller->open.in_library = true;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        resources_notify(id, data);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && !was_in_library)
        notify_call(caller, id, data);
    caller->open.in_library = was_in_library;
    errno = saved_errno;
}

STRAIGHT_LINE static void CUPTIAPI notify(void *user, CUpti_CallbackDomain domain,
                                          CUpti_CallbackId id, const void *data) {
    (void)user;
    if (USUALLY(root.active) &&
        RARELY(domain != CUPTI_CB_DOMAIN_DRIVER_API || !routine_take(id, data)))
        dispatch(domain, id, data);
}

void callbacks_as_library(void (*work)(void)) {
    int saved_errno = errno;
    struct open_call *open = &caller_get()->open;
    bool was_in_library = open->in_library;
    open->in_library = true;
    work();
    open->in_library = was_in_library;
    errno = saved_errno;
}

void callbacks_as_program(void (*work)(void *), void *argument) {
    struct open_call *open = &caller_get()->open;
    struct open_call before = *open;
    *open = (struct open_call){0};
    work(argument);
    *open = before;
}

static bool may_run_kernel(CUpti_CallbackId id) {
    const char *name = NULL;
    return root.api.cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS &&
           name &&
           (text_starts_with(name, "cuMemset") ||
            (text_starts_with(name, "cuMemcpy") && !strstr(name, "HtoD") && !strstr(name, "DtoH")));
}

static void fill_hooks(void) {
    static const struct hook *const tables[] = {launch_hooks, graph_hooks, capture_hooks,
                                                resource_hooks, bounds_hooks};
    for (CUpti_CallbackId id = 1; id < COUNT_OF(hooks); id++)
        if (may_run_kernel(id))
            hooks[id] = &launch_copy_hook;
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (const struct hook *hook = tables[i]; hook->id; hook++)
            hooks[hook->id] = hooks[hook->per_thread_id] = hook;
    hooks[0] = NULL;
}

bool callbacks_subscribe(struct reason *why) {
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
    const struct api *api = &root.api;
    CUpti_SubscriberHandle subscriber = NULL;
    fill_hooks();
    if (!CUPTI_CALL(api, why, cuptiSubscribe, &subscriber, notify, NULL))
        return false;
    bool enabled = true;
    for (size_t i = 0; enabled && i < COUNT_OF(resources); i++)
        enabled = CUPTI_CALL(api, why, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                             resources[i]);
    for (CUpti_CallbackId id = 1; enabled && id < COUNT_OF(hooks); id++)
        enabled = !hooks[id] || CUPTI_CALL(api, why, cuptiEnableCallback, 1, subscriber,
                                           CUPTI_CB_DOMAIN_DRIVER_API, id);
    if (!enabled)
        api->cuptiUnsubscribe(subscriber);
    return enabled;
}
