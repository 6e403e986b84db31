/* A CUDA program for the stand-in that opens and closes NVTX ranges, with NVTX's own headers.
 * Its arguments are a cubin, and then steps of three words: an action, a form and a text.
 *
 *     launch - KERNEL        domain narrow|wide|default NAME        exit_thread FORM NAME
 *     push|start FORM NAME   pop|end plain|domain|payload -         extension - -
 *     answers - NAME
 */
#include <uchar.h> /* First: NVTX includes it with internal visibility, which does not link. */

#include <errno.h>
#include <locale.h>
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCounters.h>
#include <nvtx3/nvToolsExtPayload.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "tests/standin/standin.h"

enum { MOST_UNITS = 1024, MESSAGE = NVTX_PAYLOAD_ENTRY_FLAG_EVENT_MESSAGE };

static CUmodule module;
static nvtxDomainHandle_t domain;
static nvtxRangeId_t started;

static void require(bool holds) {
    if (!holds)
        abort();
}

static bool is(const char *word, const char *other) {
    return strcmp(word, other) == 0;
}

static const wchar_t *widened(const char *text) {
    static wchar_t wide[MOST_UNITS];
    require(mbstowcs(wide, text, MOST_UNITS) < MOST_UNITS);
    return wide;
}

static void to_utf16(const char *text, char16_t *out) {
    mbstate_t state = {0};
    do {
        size_t bytes = mbrtoc16(out, text, strlen(text) + 1, &state);
        text += bytes == (size_t)-3 ? 0 : bytes; /* The second of a surrogate pair takes none. */
    } while (*out++);
}

static uint64_t register_schema(const nvtxPayloadSchemaEntry_t *entries, size_t count,
                                size_t packing, uint64_t id) {
    nvtxPayloadSchemaAttr_t schema = {
        .fieldMask = NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_TYPE | NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_NUM_ENTRIES |
                     NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_ALIGNMENT |
                     (id ? NVTX_PAYLOAD_SCHEMA_ATTR_FIELD_SCHEMA_ID : 0),
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_DYNAMIC,
        .entries = entries,
        .numEntries = count,
        .packAlign = packing,
        .schemaId = id};
    uint64_t registered = nvtxPayloadSchemaRegister(domain, &schema);
    return id ? id : registered;
}

/* Three bytes and a short, and then the name, at offset 6, or at 8 where it is aligned to 4 or 8.
 * The payload ends with the name, so that a sanitizer sees a read past it. The caller frees it. */
static nvtxPayloadData_t make_payload(const char *form, const char *name) {
    nvtxStringHandle_t handle = nvtxDomainRegisterStringA(domain, name);
    char16_t utf16[MOST_UNITS];
    to_utf16(name, utf16);
    const uintptr_t wild = 8;
    const uint64_t pointer = MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_POINTER;
    const uint64_t ended = MESSAGE | NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_ZERO_TERMINATED;
    const uint64_t registered = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE;
    const uint64_t narrow = NVTX_PAYLOAD_ENTRY_TYPE_CSTRING;
    const size_t address = sizeof(void *);
    const struct {
        const char *form;
        uint64_t flags, type, length;
        const void *value;
        size_t offset, size;
    } layouts[] = {
        {"handle", MESSAGE, registered, 0, &handle, 8, address},
        {"packed", MESSAGE, registered, 0, &handle, 5, address},
        {"placed", MESSAGE, registered, 0, &handle, 24, address},
        {"pointer", pointer, narrow, 0, &name, 8, address},
        {"fixed", MESSAGE, narrow, strlen(name), name, 6, strlen(name)},
        {"unterminated", ended, narrow, 0, name, 6, strlen(name)},
        {"utf16", ended, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF16, 0, utf16, 6, sizeof utf16},
        {"utf32", ended, NVTX_PAYLOAD_ENTRY_TYPE_CSTRING_UTF32, 0, widened(name), 8, sizeof utf16},
        /* These have no name that can be read safely. */
        {"no_message", 0, registered, 0, &wild, 8, address},
        {"no_length", MESSAGE, narrow, 0, &wild, 8, address},
        {"cut_short", pointer, narrow, 0, &wild, 8, address / 2},
        {"after_nested", pointer, narrow, 0, &wild, 8, address},
    };
    size_t i = 0;
    while (!is(layouts[i].form, form))
        require(++i < COUNT_OF(layouts));
    nvtxPayloadSchemaEntry_t entries[] = {{.flags = NVTX_PAYLOAD_ENTRY_FLAG_ARRAY_FIXED_SIZE,
                                           .type = NVTX_PAYLOAD_ENTRY_TYPE_UINT8,
                                           .arrayOrUnionDetail = 3},
                                          {.type = is(form, "after_nested")
                                                       ? NVTX_PAYLOAD_SCHEMA_ID_STATIC_START + 1
                                                       : NVTX_PAYLOAD_ENTRY_TYPE_SHORT},
                                          {.flags = layouts[i].flags,
                                           .type = layouts[i].type,
                                           .arrayOrUnionDetail = layouts[i].length,
                                           .offset = is(form, "placed") ? layouts[i].offset : 0}};
    char *bytes = calloc(1, layouts[i].offset + layouts[i].size);
    require(bytes);
    memcpy(bytes + layouts[i].offset, layouts[i].value, layouts[i].size);
    uint64_t id = register_schema(entries, COUNT_OF(entries), is(form, "packed"),
                                  is(form, "pointer") ? 0 : NVTX_PAYLOAD_SCHEMA_ID_STATIC_START);
    return (nvtxPayloadData_t){id, layouts[i].offset + layouts[i].size, bytes};
}

static void open_event(bool pushes, const char *form, const char *name) {
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = sizeof event,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = name};
    nvtxPayloadData_t payloads[1] = {0};
    if (is(form, "event_wide")) {
        event.messageType = NVTX_MESSAGE_TYPE_UNICODE;
        event.message.unicode = widened(name);
    } else if (strstr(form, "registered")) {
        event.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
        event.message.registered = strstr(form, "wide")
                                       ? nvtxDomainRegisterStringW(domain, widened(name))
                                       : nvtxDomainRegisterStringA(domain, name);
    } else if (strstr(form, "payload")) {
        bool renames = is(form, "event_named_by_payload");
        event.message.ascii = renames ? "superseded" : name;
        payloads[0] = make_payload(renames ? "handle" : "no_message", name);
        event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        event.payload.ullValue = (uintptr_t)payloads;
        event.reserved0 = COUNT_OF(payloads);
    }
    if (pushes)
        domain ? nvtxDomainRangePushEx(domain, &event) : nvtxRangePushEx(&event);
    else
        started = domain ? nvtxDomainRangeStartEx(domain, &event) : nvtxRangeStartEx(&event);
    free((void *)payloads[0].payload);
}

static void open_payload(bool pushes, const char *form, const char *name) {
    nvtxPayloadData_t payloads[] = {{NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 1, ""},
                                    make_payload(form, name)};
    if (pushes)
        nvtxRangePushPayload(domain, payloads, COUNT_OF(payloads));
    else
        started = nvtxRangeStartPayload(domain, payloads, COUNT_OF(payloads));
    free((void *)payloads[1].payload);
}

static void begin_range(bool pushes, const char *form, const char *name) {
    if (strstr(form, "event"))
        open_event(pushes, form, name);
    else if (!is(form, "narrow") && !is(form, "wide"))
        open_payload(pushes, form, name);
    else if (pushes)
        is(form, "wide") ? nvtxRangePushW(widened(name)) : nvtxRangePushA(name);
    else
        started = is(form, "wide") ? nvtxRangeStartW(widened(name)) : nvtxRangeStartA(name);
}

static void finish_range(bool pops, const char *form) {
    nvtxPayloadData_t payload = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, 1, ""};
    if (is(form, "payload"))
        pops ? (void)nvtxRangePopPayload(domain, &payload, 1)
             : nvtxRangeEndPayload(domain, started, &payload, 1);
    else if (is(form, "domain"))
        pops ? (void)nvtxDomainRangePop(domain) : nvtxDomainRangeEnd(domain, started);
    else
        pops ? (void)nvtxRangePop() : nvtxRangeEnd(started);
}

static void launch(const char *kernel) {
    CUfunction function = NULL;
    require(!cuModuleGetFunction(&function, module, kernel) &&
            !cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
}

/* An extension that the library has no part in. Its slots have the numbers of the payload's. */
static void use_counters(void) {
    uint64_t counter = nvtxCounterRegister(domain, &(nvtxCounterAttr_t){0});
    require(counter == 0 && nvtxDomainIsEnabled(domain));
    nvtxCounterSample(domain, counter, &counter, sizeof counter);
    nvtxCounterSampleNoValue(domain, counter, 0);
}

static void say(const char *call, long long answer) {
    printf("%s %lld %d\n", call, answer, errno);
}

#define SAY(call) (errno = EDOM, say(#call, (long long)(call)))

/* Prints what NVTX returns, and errno after it, also for null arguments and a pop too many. */
static void print_answers(const char *name) {
    nvtxPayloadData_t payload = {NVTX_PAYLOAD_SCHEMA_ID_STATIC_START, SIZE_MAX, NULL};
    nvtxPayloadSchemaEntry_t number = {.type = NVTX_PAYLOAD_ENTRY_TYPE_INT};
    SAY(nvtxRangePushA(name));
    SAY(nvtxRangePushA(NULL));
    SAY(nvtxRangePushW(NULL));
    SAY(nvtxRangePushEx(NULL));
    SAY(nvtxDomainRangePushEx(domain, NULL));
    SAY(nvtxRangePushPayload(domain, &payload, 1));
    SAY(nvtxRangePushPayload(domain, NULL, 1));
    SAY(nvtxRangeStartA("another"));
    SAY(nvtxRangeStartPayload(domain, NULL, 0));
    SAY(nvtxPayloadSchemaRegister(domain, NULL));
    SAY(register_schema(&number, 1, 0, 0));
    SAY(register_schema(NULL, 1, 0, 0));
    for (int i = 0; i < 5; i++) {
        SAY(nvtxRangePop());
        SAY(nvtxDomainRangePop(domain));
        SAY(nvtxRangePopPayload(domain, NULL, 0));
    }
}

static void *push_and_exit(void *step) {
    begin_range(true, ((char **)step)[1], ((char **)step)[2]);
    return NULL;
}

static void take_step(char **step) {
    const char *action = step[0];
    const char *form = step[1];
    const char *text = step[2];
    pthread_t thread;
    if (is(action, "launch"))
        launch(text);
    else if (is(action, "push") || is(action, "start"))
        begin_range(is(action, "push"), form, text);
    else if (is(action, "pop") || is(action, "end"))
        finish_range(is(action, "pop"), form);
    else if (is(action, "exit_thread"))
        require(!pthread_create(&thread, NULL, push_and_exit, step) && !pthread_join(thread, NULL));
    else if (is(action, "extension"))
        use_counters();
    else if (is(action, "answers"))
        print_answers(text);
    else if (is(form, "default"))
        domain = NULL;
    else
        domain = is(form, "wide") ? nvtxDomainCreateW(widened(text)) : nvtxDomainCreateA(text);
}

int main(int count, char **words) {
    CUcontext context = NULL;
    size_t size = 0;
    require(count % 3 == 2 && setlocale(LC_CTYPE, "C.UTF-8"));
    char *image = files_read(words[1], &size, &(struct reason){0});
    require(image && !cuInit(0) && !cuDevicePrimaryCtxRetain(&context, 0) &&
            !cuCtxSetCurrent(context) && !cuModuleLoadData(&module, image));
    free(image);
    for (int i = 2; i < count; i += 3)
        take_step(words + i);
    return 0;
}
