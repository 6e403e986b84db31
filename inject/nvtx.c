#include "inject/nvtx.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/settings.h"
#include "inject/notes.h"

/* Deeper ranges, and the rest of a longer name, are not kept. */
enum { MAX_DEPTH = 32, NAME_BYTES = 200, BOUND_RANGE_ID = 1 };

struct name {
    char text[NAME_BYTES];
};

static _Thread_local struct name *stack;
static _Thread_local int depth, bound_depth;
static pthread_key_t stack_key;
static bool has_stack_key;
static const char *bound_name;
static atomic_int open_bounds;

const char *nvtx_current_range(void) {
    return stack && depth ? stack[(depth < MAX_DEPTH ? depth : MAX_DEPTH) - 1].text : "";
}

bool nvtx_bound_is_open(void) {
    return open_bounds > 0;
}

static struct name from_wide(const wchar_t *wide) {
    struct name name = {""};
    for (size_t used = 0; wide && *wide && used + 4 < NAME_BYTES; wide++) {
        uint32_t code = (uint32_t)*wide & 0x1fffff;
        int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
        name.text[used++] = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
        while (more--)
            name.text[used++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    }
    return name;
}

/* A registered string's handle is the string. */
static const char *message_of(const nvtxEventAttributes_t *event, struct name *converted) {
    if (!event || event->messageType == NVTX_MESSAGE_UNKNOWN)
        return NULL;
    if (event->messageType != NVTX_MESSAGE_TYPE_UNICODE)
        return event->messageType <= NVTX_MESSAGE_TYPE_REGISTERED ? event->message.ascii : NULL;
    *converted = from_wide(event->message.unicode);
    return converted->text;
}

static nvtxRangeId_t start_text(const char *text) {
    bool is_bound = text && bound_name && strcmp(text, bound_name) == 0;
    open_bounds += is_bound;
    return is_bound ? BOUND_RANGE_ID : 0;
}

static void end(nvtxRangeId_t id) {
    open_bounds -= id == BOUND_RANGE_ID;
}

static void free_stack(void *names) {
    stack = NULL;
    free(names);
}

/* The result is what NVTX gives without a tool. */
static int push_text(const char *text) {
    if (!stack && has_stack_key && (stack = calloc(MAX_DEPTH, sizeof *stack)))
        pthread_setspecific(stack_key, stack);
    if (stack && depth < MAX_DEPTH) {
        size_t length = text ? strnlen(text, NAME_BYTES - 1) : 0;
        memcpy(stack[depth].text, text ? text : "", length);
        stack[depth].text[length] = '\0';
    }
    depth++;
    if (!bound_depth && start_text(text))
        bound_depth = depth;
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int pop(void) {
    if (depth && depth-- == bound_depth) {
        bound_depth = 0;
        end(BOUND_RANGE_ID);
    }
    return NVTX_NO_PUSH_POP_TRACKING;
}

static int push_wide(const wchar_t *text) {
    struct name name = from_wide(text);
    return push_text(name.text);
}

static int push_event(const nvtxEventAttributes_t *event) {
    struct name name;
    return push_text(message_of(event, &name));
}

static nvtxRangeId_t start_wide(const wchar_t *text) {
    struct name name = from_wide(text);
    return start_text(name.text);
}

static nvtxRangeId_t start_event(const nvtxEventAttributes_t *event) {
    struct name name;
    return start_text(message_of(event, &name));
}

/* Domains are not told apart. */
static int push_in_domain(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *event) {
    (void)domain;
    return push_event(event);
}

static int pop_in_domain(nvtxDomainHandle_t domain) {
    (void)domain;
    return pop();
}

static nvtxRangeId_t start_in_domain(nvtxDomainHandle_t domain,
                                     const nvtxEventAttributes_t *event) {
    (void)domain;
    return start_event(event);
}

static void end_in_domain(nvtxDomainHandle_t domain, nvtxRangeId_t id) {
    (void)domain;
    end(id);
}

static const void *register_text(nvtxDomainHandle_t domain, const char *text) {
    (void)domain;
    return notes_copy(text ? text : "");
}

static const void *register_wide(nvtxDomainHandle_t domain, const wchar_t *text) {
    struct name name = from_wide(text);
    return register_text(domain, name.text);
}

static void prepare(void) {
    const char *name = getenv(setting_table[SETTING_NVTX_RANGE].variable);
    bound_name = name && *name ? notes_copy(name) : NULL;
    has_stack_key = pthread_key_create(&stack_key, free_stack) == 0;
}

// clang-format off
#define HANDLER(module, id, function) \
    {NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##id, (NvtxFunctionPointer)(function)}
// clang-format on

int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id)) {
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
        HANDLER(CORE, RangeEnd, end),
        HANDLER(CORE2, DomainRangePushEx, push_in_domain),
        HANDLER(CORE2, DomainRangePop, pop_in_domain),
        HANDLER(CORE2, DomainRangeStartEx, start_in_domain),
        HANDLER(CORE2, DomainRangeEnd, end_in_domain),
        HANDLER(CORE2, DomainRegisterStringA, register_text),
        HANDLER(CORE2, DomainRegisterStringW, register_wide),
    };
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, prepare);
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
