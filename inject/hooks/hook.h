/* A hook is what the library does before and after one of the program's driver calls. Each file
 * that has some lists them in a table, which dispatch.c reads. */
#pragma once

#include "collectors/api.h"
#include "inject/state/threads.h"

struct call {
    const CUpti_CallbackData *data;
    const void *arguments;
    struct thread_state *thread;
    bool per_thread; /* In this form of the call, stream 0 is the thread's own. */
    bool succeeded;  /* Set only after the call. */
};

/* Carry the object at `state` from the hook before a call to the hook after it. */
#define CALL_REMEMBER(call, state)                                         \
    do {                                                                   \
        _Static_assert(sizeof *(state) <= CALL_MEMO_BYTES, "it must fit"); \
        memcpy((call)->thread->call.memo, state, sizeof *(state));         \
    } while (0)
#define CALL_RECALL(call, state) memcpy(state, (call)->thread->call.memo, sizeof *(state))

/* Either function may be NULL. A table ends with a zeroed row. */
struct hook {
    CUpti_CallbackId id, per_thread_id;
    void (*before)(const struct call *call);
    void (*after)(const struct call *call);
};

/* The two ids of a row. */
#define DRIVER_CALL(name) CUPTI_DRIVER_TRACE_CBID_##name, 0
#define DRIVER_CALL_ON_STREAM(name) \
    CUPTI_DRIVER_TRACE_CBID_##name, CUPTI_DRIVER_TRACE_CBID_##name##_ptsz

extern const struct hook launch_hooks[], graph_launch_hooks[], graph_change_hooks[],
    capture_hooks[], resource_hooks[], region_hooks[], memory_hooks[], replayed_launch_hooks[],
    applying_hooks[];

/* For every copy and fill that can run as a kernel of the driver's own. */
extern const struct hook copy_hook;

/* For every call that begins or ends a capture, and for one that shares memory. */
extern const struct hook begin_capture_hook, end_capture_hook, sharing_hook;

/* The stream that the call's argument `stream` stands for. */
static inline CUstream call_stream(const struct call *call, CUstream stream) {
    return call->per_thread && !stream ? CU_STREAM_PER_THREAD : stream;
}
