/* Takes the calls of NVTX's core API that open or close a range, or that name one. */
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include "base/containers.h"
#include "inject/hooks/nvtx/ranges.h"
#include "inject/hooks/nvtx/schema.h"

static struct nvtx_name name_of_text(const char *text) {
    return nvtx_name_read(text, sizeof *text, SIZE_MAX);
}

static struct nvtx_name name_of_wide(const wchar_t *text) {
    return nvtx_name_read(text, sizeof *text, SIZE_MAX);
}

static struct nvtx_name message_of(const nvtxEventAttributes_t *event) {
    switch (event->messageType) {
    case NVTX_MESSAGE_TYPE_ASCII:
        return name_of_text(event->message.ascii);
    case NVTX_MESSAGE_TYPE_UNICODE:
        return name_of_wide(event->message.unicode);
    case NVTX_MESSAGE_TYPE_REGISTERED:
        return nvtx_name_of_handle(event->message.registered);
    default:
        return (struct nvtx_name){0};
    }
}

/* The payload extension keeps the address and the number of its payloads in the event. */
static struct nvtx_name name_of_event(nvtxDomainHandle_t domain,
                                      const nvtxEventAttributes_t *event) {
    const uint32_t extended_payload = 0xdfbd0009; /* NVTX_PAYLOAD_TYPE_EXT */
    if (!event)
        return (struct nvtx_name){0};
    struct nvtx_name name = message_of(event);
    if ((uint32_t)event->payloadType == extended_payload && event->reserved0 > 0) {
        const void *payloads = NULL;
        memcpy(&payloads, &event->payload.ullValue, sizeof payloads);
        nvtx_schema_read_message(domain, payloads, (size_t)event->reserved0, &name);
    }
    return name;
}

static int push_text(const char *text) {
    return nvtx_push(NULL, name_of_text(text));
}

static int push_wide(const wchar_t *text) {
    return nvtx_push(NULL, name_of_wide(text));
}

static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    return nvtx_push(domain, name_of_event(domain, event));
}

static int push_event(const nvtxEventAttributes_t *event) {
    return push_in_domain(NULL, event);
}

static int pop_in_domain(nvtxDomainHandle_t domain) {
    return nvtx_pop(domain);
}

static int pop(void) {
    return nvtx_pop(NULL);
}

static nvtxRangeId_t start_text(const char *text) {
    return nvtx_start(name_of_text(text));
}

static nvtxRangeId_t start_wide(const wchar_t *text) {
    return nvtx_start(name_of_wide(text));
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain,
                                     const nvtxEventAttributes_t *event) {
    return nvtx_start(name_of_event(domain, event));
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event) {
    return start_in_domain(NULL, event);
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    (void)domain;
    nvtx_end(id);
}

static const void *register_text(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return nvtx_name_register(name_of_text(text));
}

static const void *register_wide(nvtxDomainHandle_t domain, const wchar_t *text) {
    (void)domain;
    return nvtx_name_register(name_of_wide(text));
}

/* A domain is its name: libraries that create the same one share its stack. */
static const void *create_domain_text(const char *text) {
    return nvtx_name_register(name_of_text(text));
}

static const void *create_domain_wide(const wchar_t *text) {
    return nvtx_name_register(name_of_wide(text));
}

// clang-format off
#define HANDLER(module, id, function) \
    {NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)(function)}
// clang-format on

/* Each copy of NVTX calls this, in the library that NVTX_INJECTION64_PATH names. */
__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id)) {
    static const struct {
        NvtxCallbackModule module;
        unsigned id;
        NvtxFunctionPointer function;
    } handlers[] = {
        HANDLER(CORE, RangePushA, push_text),
        HANDLER(CORE, RangePushW, push_wide),
        HANDLER(CORE, RangePushEx, push_event),
        HANDLER(CORE, RangePop, pop),
        HANDLER(CORE, RangeStartA, start_text),
        HANDLER(CORE, RangeStartW, start_wide),
        HANDLER(CORE, RangeStartEx, start_event),
        HANDLER(CORE, RangeEnd, nvtx_end),
        HANDLER(CORE2, DomainRangePushEx, push_in_domain),
        HANDLER(CORE2, DomainRangePop, pop_in_domain),
        HANDLER(CORE2, DomainRangeStartEx, start_in_domain),
        HANDLER(CORE2, DomainRangeEnd, end_in_domain),
        HANDLER(CORE2, DomainRegisterStringA, register_text),
        HANDLER(CORE2, DomainRegisterStringW, register_wide),
        HANDLER(CORE2, DomainCreateA, create_domain_text),
        HANDLER(CORE2, DomainCreateW, create_domain_wide),
    };
    nvtx_prepare();
    const NvtxExportTableCallbacks *callbacks = get_export_table(NVTX_ETID_CALLBACKS);
    for (size_t i = 0; callbacks && i < COUNT_OF(handlers); i++) {
        NvtxFunctionTable table = NULL;
        unsigned size = 0;
        if (callbacks->GetModuleFunctionTable(handlers[i].module, &table, &size) &&
            handlers[i].id < size && table[handlers[i].id])
            *table[handlers[i].id] = handlers[i].function;
    }
    return callbacks != NULL;
}
