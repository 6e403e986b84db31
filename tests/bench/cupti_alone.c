/* The least that any CUPTI tool with counters costs: it reads them for one launch and gives them
 * back, and its launch callback then returns at once. Load it by CUDA_INJECTION64_PATH. With
 * CALLBACK_ALONE set it never reads them, which is the least that counting launches costs. */
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#include "collectors/counters.h"

static struct api api;
static struct reason why;
static struct counters *counters;
static atomic_uint first_correlation;

static void check(bool succeeded) {
    if (succeeded)
        return;
    fprintf(stderr, "CUPTI alone: %s\n", why.text);
    _Exit(1);
}

static void receive(void *tag, const struct counters_record *record, const struct reason *reason) {
    (void)tag;
    check(record || fail(&why, "%s", reason->text));
    fprintf(stderr, "CUPTI alone: counted %lld instructions\n",
            (long long)record->traffic.instructions);
}

static void CUPTIAPI notify(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                            const void *data) {
    (void)user, (void)domain, (void)id;
    const CUpti_CallbackData *call = data;
    unsigned first = first_correlation;
    if (!first && atomic_compare_exchange_strong(&first_correlation, &first, call->correlationId)) {
        counters = counters_enable(&api, call->context, 0, receive, &why);
        check(counters && counters_start(counters, &why) && counters_open_range(counters, &why));
    } else if (first == call->correlationId && call->callbackSite == CUPTI_API_EXIT) {
        check(counters_close_range(counters, &api, &why));
        counters_free(counters, true);
    }
}

__attribute__((visibility("default"))) int InitializeInjection(void) {
    static const CUpti_CallbackId launches[] = {CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel,
                                                CUPTI_DRIVER_TRACE_CBID_cuLaunchKernelEx};
    CUpti_SubscriberHandle subscriber = NULL;
    first_correlation = getenv("CALLBACK_ALONE") ? UINT_MAX : 0;
    check(api_load(&api, getenv("SPILLSCOPE_CUPTI"), &why) &&
          CUPTI_CALL(&api, &why, cuptiSubscribe, &subscriber, notify, NULL));
    for (size_t i = 0; i < sizeof launches / sizeof *launches; i++)
        check(CUPTI_CALL(&api, &why, cuptiEnableCallback, 1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                         launches[i]));
    return 1;
}
