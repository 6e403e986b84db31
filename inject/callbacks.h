/* The driver calls that the library follows. Each file that follows some has a table of them. */
#pragma once

#include "collectors/api.h"
#include "inject/caller.h"
#include "inject/usual_path.h"

struct call {
    const CUpti_CallbackData *data;
    const void *arguments;
    struct caller *caller;
    bool per_thread; /* In this form of the call, stream 0 is the thread's own. */
    bool succeeded;  /* After it. */
};

/* Before a call and after it: copy the object at `state` to its memo, and back. */
#define CALL_REMEMBER(call, state)                                         \
    do {                                                                   \
        _Static_assert(sizeof *(state) <= CALL_MEMO_BYTES, "it must fit"); \
        memcpy((call)->caller->open.memo, state, sizeof *(state));         \
    } while (0)
#define CALL_RECALL(call, state) memcpy(state, (call)->caller->open.memo, sizeof *(state))

/* A table ends with a zeroed row. */
struct hook {
    CUpti_CallbackId id, per_thread_id;
    void (*before)(const struct call *call);
    void (*after)(const struct call *call);
};

#define DRIVER_CALL(name) CUPTI_DRIVER_TRACE_CBID_##name, 0
#define DRIVER_CALL_ON_STREAM(name) \
    CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##_ptsz

extern const struct hook launch_hooks[], graph_hooks[], capture_hooks[], resource_hooks[],
    bounds_hooks[];

/* Copies and fills can run as kernels of the driver's own. */
extern const struct hook launch_copy_hook;

void variants_before_load(const struct call *call);
void variants_before_load_file(const struct call *call);

void resources_notify(CUpti_CallbackId id, const CUpti_ResourceData *data);

bool callbacks_subscribe(struct reason *why);

/* Runs `work` so that the driver calls which it makes are not taken for the program's. */
void callbacks_as_library(void (*work)(void));

/* Inside a callback: the opposite. */
void callbacks_as_program(void (*work)(void *), void *argument);

static inline CUstream call_stream(const struct call *call, CUstream stream) {
    return RARELY(call->per_thread) && !stream ? CU_STREAM_PER_THREAD : stream;
}
