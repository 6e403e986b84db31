#include "inject/contexts.h"

#include <stdlib.h>

#include "inject/notes.h"
#include "inject/root.h"

struct green_context {
    _Atomic(CUcontext) handle; /* NULL once it has ended; its records can still come. */
    uint32_t id;
    struct context *primary;
    struct green_context *next;
};

static _Atomic(struct green_context *) green_contexts;
static _Atomic(struct context *) contexts;
static _Atomic(struct device *) devices;
static atomic_int created;

struct context *contexts_all(void) {
    return contexts;
}

struct device *contexts_devices(void) {
    return devices;
}

struct context *contexts_find(CUcontext handle) {
    struct context *context = contexts;
    while (context && (context->handle != handle || context->ended))
        context = context->next;
    return context;
}

/* Takes `fresh` if its ordinal is new. */
static struct device *adopt_device(struct device **fresh) {
    struct device *device = devices;
    while (device && device->attributes.record.device != (*fresh)->attributes.record.device)
        device = device->next;
    if (device)
        return device;
    device = *fresh;
    *fresh = NULL;
    device->next = devices;
    devices = device;
    return device;
}

/* 0, with a warning, if CUPTI does not give it. */
static uint32_t id_of(CUcontext handle) {
    struct reason why;
    uint32_t id = 0;
    if (CUPTI_INSIST(&root.api, &why, cuptiGetContextId, handle, &id))
        return id;
    notes_warn("kernels in graphs may not be timed: %s", why.text);
    return 0;
}

static struct context *meet_ordinary(CUcontext handle) {
    struct context *context = NULL;
    struct context *fresh = calloc(1, sizeof *fresh);
    struct device *device = calloc(1, sizeof *device);
    CUdevice ordinal = 0;
    bool switched = contexts_visit(handle);
    bool known = fresh && device && root.api.cuCtxGetDevice(&ordinal) == CUDA_SUCCESS &&
                 attributes_of_device(&root.api, ordinal, &device->attributes);
    contexts_leave(switched);
    if (known) {
        fresh->id = id_of(handle);
        root_lock();
        context = contexts_find(handle);
        if (!context) {
            fresh->handle = handle;
            fresh->device = adopt_device(&device);
            fresh->next = contexts;
            contexts = context = fresh;
            fresh = NULL;
        }
        root_unlock();
    }
    free(fresh);
    free(device);
    return context;
}

static struct context *meet_green(CUcontext handle, CUcontext primary_handle) {
    struct context *primary = contexts_get(primary_handle);
    struct green_context *green = primary ? malloc(sizeof *green) : NULL;
    if (!green)
        return primary;
    *green = (struct green_context){.handle = handle, .id = id_of(handle), .primary = primary};
    root_lock();
    green->next = green_contexts;
    green_contexts = green;
    root_unlock();
    return primary;
}

OFF_USUAL_PATH static struct context *meet(CUcontext handle) {
    for (const struct green_context *green = green_contexts; green; green = green->next)
        if (green->handle == handle && !green->primary->ended)
            return green->primary;
    CUcontext primary = NULL;
    CUgreenCtx green = NULL;
    bool switched = contexts_visit(handle);
    bool is_green = root.api.cuStreamGetCtx_v2(NULL, &primary, &green) == CUDA_SUCCESS && green &&
                    primary != handle;
    contexts_leave(switched);
    return is_green ? meet_green(handle, primary) : meet_ordinary(handle);
}

struct context *contexts_get(CUcontext handle) {
    struct context *context = contexts_find(handle);
    return context || !handle ? context : meet(handle);
}

struct context *contexts_with_id(uint32_t id) {
    for (struct context *context = contexts; context; context = context->next)
        if (context->id == id)
            return context;
    for (const struct green_context *green = green_contexts; green; green = green->next)
        if (green->id == id)
            return green->primary;
    return NULL;
}

void contexts_end_green(CUcontext handle) {
    for (struct green_context *green = green_contexts; green; green = green->next)
        if (green->handle == handle)
            green->handle = NULL;
}

static bool is_default_stream(CUstream stream) {
    return !stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD;
}

bool contexts_surely_has_stream(CUcontext current, CUstream stream) {
    return USUALLY(current && created <= 1) || is_default_stream(stream);
}

CUcontext contexts_of_stream(CUcontext current, CUstream stream) {
    CUcontext context = NULL;
    if (contexts_surely_has_stream(current, stream) ||
        root.api.cuStreamGetCtx(stream, &context) != CUDA_SUCCESS)
        return current;
    return context;
}

bool contexts_visit(CUcontext context) {
    CUcontext current = NULL;
    root.api.cuCtxGetCurrent(&current);
    return current != context && root.api.cuCtxPushCurrent(context) == CUDA_SUCCESS;
}

void contexts_leave(bool switched) {
    CUcontext popped = NULL;
    if (switched)
        root.api.cuCtxPopCurrent(&popped);
}

void contexts_note_stream(struct context *context, CUstream stream) {
    static _Thread_local char this_thread;
    const void *identity = RARELY(stream == CU_STREAM_PER_THREAD) ? (void *)&this_thread
                           : stream                               ? stream
                                                                  : CU_STREAM_LEGACY;
    const void *first = context->first_stream;
    if (USUALLY(first == identity) || context->uses_many_streams)
        return;
    if (first || (!atomic_compare_exchange_strong(&context->first_stream, &first, identity) &&
                  first != identity))
        context->uses_many_streams = true;
}

void contexts_note_stack_limit(struct context *context) {
    size_t bytes = 0;
    if (root.api.cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE) != CUDA_SUCCESS)
        return;
    struct device_record *record = &context->device->attributes.record;
    root_lock();
    if ((int64_t)bytes > record->stack_limit_bytes)
        record->stack_limit_bytes = (int64_t)bytes;
    root_unlock();
}

void contexts_note_created(void) {
    created++;
}
