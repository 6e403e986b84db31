/* CUPTI's callbacks, which allow one subscriber, and its failures. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "tests/standin/standin.h"

static _Atomic CUpti_CallbackFunc subscriber;
static void *user_data;
static atomic_bool enabled[CUPTI_CB_DOMAIN_SIZE][CALLBACK_IDS];
static atomic_uint last_correlation, cupti_calls;
static atomic_int calls_in_driver; /* Past their entry callback, and before their exit callback. */
static atomic_bool is_finalized;
static _Thread_local int exit_callbacks_open;

/* The N of a variable that has FUNCTION:N in it, or 0. */
static long number_for(const char *variable, const char *function) {
    char label[128];
    snprintf(label, sizeof label, "%s:", function);
    const char *text = getenv(variable);
    const char *found = text ? strstr(text, label) : NULL;
    return found ? strtol(found + strlen(label), NULL, 10) : 0;
}

CUptiResult callbacks_injected_failure(const char *function) {
    static atomic_int failures;
    if (is_finalized) /* It would attach CUPTI again. */
        abort();
    long delay_ms = number_for("STANDIN_DELAY", function);
    struct timespec delay = clock_timespec(delay_ms * MILLISECOND);
    if (delay_ms) {
        gpu_log("a call is delayed");
        nanosleep(&delay, NULL);
    }
    long code = number_for("STANDIN_FAIL", function);
    if (code &&
        (!gpu_variable("STANDIN_FAIL_TIMES") || ++failures <= gpu_variable("STANDIN_FAIL_TIMES")))
        return (CUptiResult)code;
    if ((int)++cupti_calls != gpu_variable("STANDIN_FAIL_CALL"))
        return CUPTI_SUCCESS;
    fprintf(stderr, "standin: failed %s\n", function);
    return CUPTI_ERROR_UNKNOWN;
}

static void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    CUpti_CallbackFunc callback = subscriber;
    if (callback && enabled[domain][id])
        callback(user_data, domain, id, data);
}

void callbacks_enter(struct api_call *call, CUpti_CallbackId id, const void *arguments) {
    *call =
        (struct api_call){.id = id,
                          .data = {.callbackSite = CUPTI_API_ENTER,
                                   .functionParams = arguments,
                                   .context = driver_context() ? driver_context()->primary : NULL,
                                   .correlationData = &call->correlation_data,
                                   .correlationId = ++last_correlation}};
    notify(CUPTI_CB_DOMAIN_DRIVER_API, id, &call->data);
    calls_in_driver++;
}

CUresult callbacks_exit(struct api_call *call, CUresult result) {
    call->result = result;
    call->data.callbackSite = CUPTI_API_EXIT;
    call->data.functionReturnValue = &call->result;
    calls_in_driver--;
    exit_callbacks_open++;
    notify(CUPTI_CB_DOMAIN_DRIVER_API, call->id, &call->data);
    exit_callbacks_open--;
    return call->result;
}

void callbacks_resource(CUpti_CallbackId id, CUcontext context, void *descriptor) {
    notify(CUPTI_CB_DOMAIN_RESOURCE, id,
           context ? &(CUpti_ResourceData){.context = context, .resourceDescriptor = descriptor}
                   : NULL);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *handle, CUpti_CallbackFunc callback,
                           void *user) {
    is_finalized = false;
    MAY_FAIL();
    if (subscriber)
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    user_data = user;
    subscriber = callback;
    *handle = (CUpti_SubscriberHandle)&user_data;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle handle) {
    (void)handle;
    subscriber = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle handle,
                                CUpti_CallbackDomain domain, CUpti_CallbackId id) {
    MAY_FAIL();
    if (!handle || !id || (id >= CUPTI_DRIVER_TRACE_CBID_SIZE && id != RECAPTURE_CALLBACK_ID))
        return CUPTI_ERROR_INVALID_PARAMETER;
    enabled[domain][id] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableDomain(uint32_t enable, CUpti_SubscriberHandle handle,
                              CUpti_CallbackDomain domain) {
    MAY_FAIL();
    for (int id = 1; handle && id < CALLBACK_IDS; id++)
        enabled[domain][id] = enable;
    return handle ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

/* Not measured: this assumes the worst of what NVIDIA's header and others' reports allow. */
CUptiResult cuptiFinalize(void) {
    bool is_alone = !calls_in_driver;
    MAY_FAIL();
    driver_wait_for_all_contexts();
    if (!is_alone || calls_in_driver || !exit_callbacks_open || counters_are_initialized())
        abort();
    subscriber = NULL;
    is_finalized = true;
    return CUPTI_SUCCESS;
}

bool callbacks_are_finalized(void) {
    return is_finalized;
}

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t id, const char **name) {
    static const char *const names[CALLBACK_IDS] = {
        [CUPTI_DRIVER_TRACE_CBID_cuMemsetD8_v2] = "cuMemsetD8_v2",
        [CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2] = "cuStreamBeginCapture_v2",
        [CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture] = "cuStreamEndCapture",
        [RECAPTURE_CALLBACK_ID] = "cuStreamBeginRecaptureToGraph"};
    (void)domain;
    if (id >= CUPTI_DRIVER_TRACE_CBID_SIZE && id != RECAPTURE_CALLBACK_ID)
        return CUPTI_ERROR_INVALID_PARAMETER;
    *name = names[id] ? names[id] : "cuOther";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetContextId(CUcontext context, uint32_t *id) {
    MAY_FAIL();
    *id = context->id;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **name) {
    *name = result == CUPTI_ERROR_HARDWARE_BUSY             ? "CUPTI_ERROR_HARDWARE_BUSY"
            : result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES ? "CUPTI_ERROR_INSUFFICIENT_PRIVILEGES"
                                                            : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}
