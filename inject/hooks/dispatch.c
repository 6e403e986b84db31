#include "inject/hooks/dispatch.h"

#include <errno.h>

#include "base/hot_path.h"
#include "base/text.h"
#include "inject/hooks/hook.h"
#include "inject/hooks/resources.h"
#include "inject/replay/exclusion.h"
#include "inject/state/root.h"

/* The CUPTI in the process can know calls that are newer than this build's headers. */
enum { MOST_CALLBACK_IDS = 2048 };

static const struct hook *hooks[MOST_CALLBACK_IDS];
static bool is_per_thread[MOST_CALLBACK_IDS];
static CUpti_SubscriberHandle subscriber;
static void (*after_each_launch)(void); /* Set before root.watches_all_calls, if at all. */

static bool is_in(const struct hook *table, const struct hook *hook) {
    while (table->id && table != hook)
        table++;
    return table == hook;
}

RARELY_CALLED static void end_watched_call(const struct hook *hook) {
    if (after_each_launch && (is_in(launch_hooks, hook) || is_in(graph_launch_hooks, hook)))
        after_each_launch();
    exclusion_end_call();
}

static void run_hook(struct thread_state *thread, CUpti_CallbackId id,
                     const CUpti_CallbackData *data) {
    static const struct hook only_waits = {0};
    const struct hook *hook = id < COUNT_OF(hooks) && hooks[id] ? hooks[id] : &only_waits;
    bool is_entry = data->callbackSite == CUPTI_API_ENTER;
    int *depth = &thread->call.depth;
    if (is_entry ? (*depth)++ > 0 : *depth == 0 || --*depth > 0)
        return;
    struct call call = {
        .data = data,
        .arguments = data->functionParams,
        .thread = thread,
        .per_thread = is_per_thread[id],
        .succeeded = !is_entry && *(const CUresult *)data->functionReturnValue == CUDA_SUCCESS,
    };
    void (*handle)(const struct call *) = is_entry ? hook->before : hook->after;
    if (is_entry)
        thread->call.is_watched = root.watches_all_calls;
    if (is_entry && thread->call.is_watched)
        exclusion_begin_call();
    if (handle && root.is_active) /* CUPTI may have been detached while this thread waited. */
        handle(&call);
    if (!is_entry && thread->call.is_watched)
        end_watched_call(hook);
}

/* Modules and contexts are followed whoever's call makes them; driver calls only if the program's.
 */
HOT_PATH static void CUPTIAPI notify(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                                     const void *data) {
    (void)user;
    if (!root.is_active)
        return;
    int saved_errno = errno;
    struct thread_state *thread = threads_self();
    bool was_in_library = thread->call.is_in_library;
    thread->call.is_in_library = true;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        resources_notify(id, data);
    else if (domain == CUPTI_CB_DOMAIN_DRIVER_API && !was_in_library)
        run_hook(thread, id, data);
    thread->call.is_in_library = was_in_library;
    errno = saved_errno;
}

/* NULL if this CUPTI has no such call. */
static const char *name_of(CUpti_CallbackId id) {
    const char *name = NULL;
    return root_api()->cuptiGetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) == CUPTI_SUCCESS
               ? name
               : NULL;
}

/* Fills, and copies within or between devices, can run as kernels of the driver's own. */
static bool may_run_kernel(const char *name) {
    return text_starts_with(name, "cuMemset") || text_starts_with(name, "cuMemBatchDecompress") ||
           (text_starts_with(name, "cuMemcpy") && !strstr(name, "HtoD") && !strstr(name, "DtoH"));
}

/* The hook of a call that is in no table, or NULL. Calls that are newer than CUDA 12.6 must be
 * found so, since CUPTI has given some of their ids to other calls later. */
static const struct hook *hook_by_name(const char *name) {
    if (root.purpose == PURPOSE_APPLY)
        return NULL;
    if (text_starts_with(name, "cuStreamBegin") && strcasestr(name, "capture"))
        return &begin_capture_hook;
    if (text_starts_with(name, "cuStreamEndCapture"))
        return &end_capture_hook;
    if (root.purpose == PURPOSE_REPLAY)
        return text_starts_with(name, "cuLogicalEndpoint") ? &sharing_hook : NULL;
    return may_run_kernel(name) ? &copy_hook : NULL;
}

static void fill_hooks(void) {
    static const struct hook *const tables[][7] = {
        [PURPOSE_RECORD] = {launch_hooks, graph_launch_hooks, graph_change_hooks, capture_hooks,
                            resource_hooks, region_hooks},
        [PURPOSE_REPLAY] = {replayed_launch_hooks, memory_hooks, capture_hooks, resource_hooks,
                            region_hooks},
        [PURPOSE_APPLY] = {applying_hooks}};
    for (CUpti_CallbackId id = 1; id < COUNT_OF(hooks); id++) {
        const char *name = name_of(id);
        hooks[id] = name ? hook_by_name(name) : NULL;
        is_per_thread[id] = name && strstr(name, "_ptsz");
    }
    for (const struct hook *const *table = tables[root.purpose]; *table; table++) {
        for (const struct hook *hook = *table; hook->id; hook++) {
            hooks[hook->id] = hooks[hook->per_thread_id] = hook;
            is_per_thread[hook->per_thread_id] = true;
        }
    }
    hooks[0] = NULL;
}

bool dispatch_subscribe(struct reason *why) {
    static const CUpti_CallbackId resources[] = {
        CUPTI_CBID_RESOURCE_CU_INIT_FINISHED, CUPTI_CBID_RESOURCE_CONTEXT_CREATED,
        CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, CUPTI_CBID_RESOURCE_MODULE_LOADED,
        CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING};
    const struct api *api = root_api();
    fill_hooks();
    if (!CUPTI_CALL(api, why, cuptiSubscribe, &subscriber, notify, NULL))
        return false;
    bool enabled = true;
    for (size_t i = 0; enabled && root.purpose != PURPOSE_APPLY && i < COUNT_OF(resources); i++)
        enabled = CUPTI_CALL(api, why, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                             resources[i]);
    for (CUpti_CallbackId id = 1; enabled && id < COUNT_OF(hooks); id++)
        enabled = !hooks[id] || CUPTI_CALL(api, why, cuptiEnableCallback, 1, subscriber,
                                           CUPTI_CB_DOMAIN_DRIVER_API, id);
    enabled = enabled && (root.purpose != PURPOSE_REPLAY || dispatch_watch_all_calls(NULL, why));
    if (!enabled)
        dispatch_unsubscribe();
    return enabled;
}

bool dispatch_watch_all_calls(void (*after_launch)(void), struct reason *why) {
    after_each_launch = after_launch;
    root.watches_all_calls = true;
    return CUPTI_CALL(root_api(), why, cuptiEnableDomain, 1, subscriber,
                      CUPTI_CB_DOMAIN_DRIVER_API);
}

void dispatch_unsubscribe(void) {
    root_api()->cuptiUnsubscribe(subscriber);
}
