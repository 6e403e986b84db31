#include "inject/state/contexts.h"

#include <stdlib.h>

#include "base/hot_path.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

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
    while (context && (context->handle != handle || context->has_ended))
        context = context->next;
    return context;
}

/* The device with the ordinal of `*fresh`. If it is new, that is `*fresh`, which is set to NULL. */
static struct device *adopt_device(struct device **fresh) {
    assert(root_is_locked());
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
    if (CUPTI_INSIST(root_api(), &why, cuptiGetContextId, handle, &id))
        return id;
    notes_warn("kernels in graphs may not be timed: %s", why.text);
    return 0;
}

static struct context *add_ordinary(CUcontext handle) {
    struct context *context = NULL;
    struct context *fresh = calloc(1, sizeof *fresh);
    struct device *device = calloc(1, sizeof *device);
    CUdevice ordinal = 0;
    bool switched = contexts_make_current(handle);
    bool known = fresh && device && root_api()->cuCtxGetDevice(&ordinal) == CUDA_SUCCESS &&
                 attributes_of_device(root_api(), ordinal, &device->attributes);
    contexts_restore_current(switched);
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

static struct context *add_green(CUcontext handle, CUcontext primary_handle) {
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

RARELY_CALLED static struct context *find_green_or_add(CUcontext handle) {
    for (const struct green_context *green = green_contexts; green; green = green->next)
        if (green->handle == handle && !green->primary->has_ended)
            return green->primary;
    CUcontext primary = NULL;
    CUgreenCtx green = NULL;
    bool switched = contexts_make_current(handle);
    bool is_green = root_api()->cuStreamGetCtx_v2(NULL, &primary, &green) == CUDA_SUCCESS &&
                    green && primary != handle;
    contexts_restore_current(switched);
    return is_green ? add_green(handle, primary) : add_ordinary(handle);
}

struct context *contexts_get(CUcontext handle) {
    struct context *context = contexts_find(handle);
    return context || !handle ? context : find_green_or_add(handle);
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

CUcontext contexts_of_stream(CUcontext current, CUstream stream) {
    CUcontext context = NULL;
    if ((current && created <= 1) || is_default_stream(stream) ||
        root_api()->cuStreamGetCtx(stream, &context) != CUDA_SUCCESS)
        return current;
    return context;
}

bool contexts_make_current(CUcontext context) {
    CUcontext current = NULL;
    root_api()->cuCtxGetCurrent(&current);
    return current != context && root_api()->cuCtxPushCurrent(context) == CUDA_SUCCESS;
}

void contexts_restore_current(bool switched) {
    CUcontext popped = NULL;
    if (switched)
        root_api()->cuCtxPopCurrent(&popped);
}

const struct explanation *contexts_fail_collector(struct context *context, enum collector_id id,
                                                  const struct explanation *why) {
    context->measuring.failures[id] = why;
    context->measuring.setbacks++;
    return why;
}

uintptr_t contexts_stream_identity(CUstream stream) {
    if (stream == CU_STREAM_PER_THREAD)
        return (uintptr_t)pthread_self();
    return (uintptr_t)(stream ? stream : CU_STREAM_LEGACY);
}

void contexts_note_stream(struct context *context, CUstream stream) {
    uintptr_t identity = contexts_stream_identity(stream);
    uintptr_t first = context->first_stream;
    if (first == identity || context->uses_many_streams)
        return;
    if (first || (!atomic_compare_exchange_strong(&context->first_stream, &first, identity) &&
                  first != identity))
        context->uses_many_streams = true;
}

void contexts_note_stack_limit(struct context *context) {
    size_t bytes = 0;
    if (root_api()->cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE) != CUDA_SUCCESS)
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
