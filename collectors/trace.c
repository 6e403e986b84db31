#include "collectors/trace.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* About a thousand records. CUPTI returns a buffer only once all its kernels have ended, so a small
 * one keeps the recording fresh. */
enum { BUFFER_BYTES = 256 << 10 };

static struct {
    const struct api *api;
    void (*deliver)(const struct trace_record *record);
    pthread_mutex_t lock;
    bool started;
    int pauses;
    atomic_bool wants_copies;
    bool has_copies;
    _Atomic int64_t dropped, switches, slots;
} trace = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records) {
    *buffer = malloc(BUFFER_BYTES);
    *size = *buffer ? BUFFER_BYTES : 0;
    *max_records = 0;
}

/* Each version of the kernel record extends the last, so version 9 reads from CUPTI 12.0 on. */
static void deliver_kernel(const CUpti_ActivityKernel9 *kernel) {
    bool sound = kernel->start && kernel->end >= kernel->start;
    trace.deliver(&(struct trace_record){
        .correlation = kernel->correlationId,
        .context_id = kernel->contextId,
        .stream_id = kernel->streamId,
        .from_graph = kernel->graphId != 0,
        .symbol = kernel->name ? kernel->name : "",
        .dimensions.grid = {(uint32_t)kernel->gridX, (uint32_t)kernel->gridY,
                            (uint32_t)kernel->gridZ},
        .dimensions.block = {(uint32_t)kernel->blockX, (uint32_t)kernel->blockY,
                             (uint32_t)kernel->blockZ},
        .dimensions.dynamic_shared_bytes = (uint32_t)kernel->dynamicSharedMemory,
        .start_ns = kernel->start,
        .duration_ns = sound ? (int64_t)(kernel->end - kernel->start) : -1,
    });
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used) {
    (void)size;
    CUpti_Activity *record = NULL;
    int64_t records = 0;
    for (; used && trace.api->cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;
         records++)
        if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
            deliver_kernel((const CUpti_ActivityKernel9 *)record);
    trace.slots += records;
    size_t dropped = 0;
    if (trace.api->cuptiActivityGetNumDroppedRecords(context, stream, &dropped) == CUPTI_SUCCESS)
        trace.dropped += (int64_t)dropped;
    free(buffer);
}

/* A failure costs device memory at worst. */
static void switch_copies(bool on) {
    if (on == trace.has_copies)
        return;
    __typeof__(cuptiActivityEnable) *set =
        on ? trace.api->cuptiActivityEnable : trace.api->cuptiActivityDisable;
    set(CUPTI_ACTIVITY_KIND_MEMSET);
    set(CUPTI_ACTIVITY_KIND_MEMCPY);
    trace.has_copies = on;
}

static bool enable(struct reason *why) {
    trace.switches++;
    switch_copies(trace.wants_copies);
    bool enabled =
        CUPTI_INSIST(trace.api, why, cuptiActivityEnable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    switch_copies(enabled && trace.has_copies);
    trace.switches += enabled ? 1 : 3;
    return enabled;
}

static bool disable(struct reason *why) {
    if (trace_is_off_after(trace.switches))
        return true;
    trace.switches++;
    bool disabled =
        CUPTI_CALL(trace.api, why, cuptiActivityDisable, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
    switch_copies(!disabled && trace.has_copies);
    trace.switches += disabled ? 1 : 3;
    return disabled;
}

bool trace_is_of_cupti(const struct trace_record *record) {
    return strstr(record->symbol, "WaitNs") != NULL;
}

bool trace_start(const struct api *api, void (*deliver)(const struct trace_record *record),
                 struct reason *why) {
    trace.api = api;
    trace.deliver = deliver;
    trace.started =
        CUPTI_CALL(api, why, cuptiActivityRegisterCallbacks, lend_buffer, take_buffer) &&
        enable(why);
    return trace.started;
}

bool trace_pause(struct reason *why) {
    pthread_mutex_lock(&trace.lock);
    bool paused = trace.pauses || disable(why);
    trace.pauses += paused;
    pthread_mutex_unlock(&trace.lock);
    return paused;
}

bool trace_resume(struct reason *why) {
    pthread_mutex_lock(&trace.lock);
    bool resumed = --trace.pauses || !trace.started || enable(why);
    pthread_mutex_unlock(&trace.lock);
    return resumed;
}

bool trace_restore(struct reason *why) {
    pthread_mutex_lock(&trace.lock);
    bool is_sound =
        !trace.started || trace.pauses || trace_is_on_after(trace.switches) || enable(why);
    pthread_mutex_unlock(&trace.lock);
    return is_sound;
}

uint64_t trace_now_ns(void) {
    uint64_t now_ns = 0;
    return trace.api->cuptiGetTimestamp(&now_ns) == CUPTI_SUCCESS ? now_ns : 0;
}

void trace_include_copies(void) {
    if (trace.wants_copies)
        return;
    pthread_mutex_lock(&trace.lock);
    switch_copies(trace_is_on_after(trace.switches));
    trace.wants_copies = true;
    pthread_mutex_unlock(&trace.lock);
}

int64_t trace_switches(void) {
    return trace.switches;
}

int64_t trace_slots_used(void) {
    return trace.slots;
}

void trace_expect_slots(int64_t count) {
    trace.slots += count;
}

void trace_flush(bool everything) {
    if (trace.started)
        trace.api->cuptiActivityFlushAll(everything ? CUPTI_ACTIVITY_FLAG_FLUSH_FORCED : 0);
}

int64_t trace_dropped_records(void) {
    return trace.dropped;
}
