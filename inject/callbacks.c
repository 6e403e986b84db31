#include "inject/callbacks.h"

#include <errno.h>

#include "base/text.h"
#include "inject/root.h"

static const struct hook *hooks[CUPTI_DRIVER_TRACE_CBID_SIZE];

static _Thread_local struct thread_state {
    bool in_library; /* CUPTI calls back for the calls that a callback makes, too. */
    int depth;       /* Only the outermost of nested driver calls is the program's. */
    char memo[CALL_MEMO_BYTES];
} thread;

static void notify_call(struct thread_state *own, CUpti_CallbackId id,
                        const CUpti_CallbackData *data) {
    const struct hook *hook = id < COUNT_OF(hooks) ? hooks[id] : NULL;
    if (!hook)
        return;
    bool entering = data->callbackSite == CUPTI_API_ENTER;
    if (entering ? own->depth++ > 0 : own->depth == 0 || --own->depth > 0)
        return;
    struct call call = {
        .data = data,
        .arguments = data->functionParams,
        .memo = own->memo,
        .per_thread = id == hook->per_thread_id,
        .succeeded = !entering && *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS,
    };
    void (*handle)(const struct call *) = entering ? hook->before : hook->after;
    if (handle)
        handle(&call);
}

static void CUPTIAPI notify(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data) {
    (void)user;
    if (!root.active)
        return;
    int saved_errno = errno;
    /* Volatile, or the compiler asks the loader for the address at each use. */
    struct thread_state *volatile own = &thread;
    bool was_in_library = own->in_library;
    own->in_library = true;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        resources_notify(id, data);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && !was_in_library)
        notify_call(own, id, data);
    own->in_library = was_in_library;
    errno = saved_errno;
}

void callbacks_as_library(void (*work)(void)) {
    int saved_errno = errno;
    bool was_in_library = thread.in_library;
    thread.in_library = true;
    work();
    thread.in_library = was_in_library;
    errno = saved_errno;
}

void callbacks_as_program(void (*work)(void *), void *argument) {
    struct thread_state before = thread;
    thread = (struct thread_state){0};
    work(argument);
    thread = before;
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
