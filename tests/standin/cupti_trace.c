/* CUPTI's activity trace. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "tests/standin/standin.h"

enum { FULL = 900, SLOTS = 100000 };

static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static pid_t owner;
static bool is_on, is_broken, traces_fills, traces_copies;
static size_t dropped;
static int records_made;
struct pending {
    ARRAY(CUpti_ActivityKernel9) records;
};
static struct pending pending;

bool trace_is_on(void) {
    gpu_lock();
    bool on = is_on && !is_broken;
    gpu_unlock();
    return on;
}

void trace_break(void) {
    is_broken = true;
}

static bool is_every(const char *variable) {
    return gpu_variable(variable) && records_made % gpu_variable(variable) == 0;
}

void trace_add(const struct work *work, bool has_ended) {
    if (!work->is_traced)
        return;
    const struct shape *shape = &work->shape;
    const char *stale_name = standin_behaviour(work->code->name)->stale_name;
    CUpti_ActivityKernel9 record = {
        .kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
        .registersPerThread = (uint16_t)(work->code->registers < 16 ? 16 : work->code->registers),
        .start = (uint64_t)work->started_ns,
        .end = has_ended ? (uint64_t)(work->started_ns + work->ns) : 0,
        .contextId = work->context_id,
        .streamId = work->stream_id,
        .gridX = (int)shape->grid[0],
        .gridY = (int)shape->grid[1],
        .gridZ = (int)shape->grid[2],
        .blockX = (int)shape->block[0],
        .blockY = (int)shape->block[1],
        .blockZ = (int)shape->block[2],
        .dynamicSharedMemory = (int)shape->shared_bytes,
        .correlationId = work->correlation,
        .name = *stale_name ? stale_name : work->code->name,
        .graphId = work->graph_id};
    records_made++;
    if (is_every("STANDIN_BAD_TIME"))
        *(records_made % 2 ? &record.start : &record.end) = records_made % 2 ? 0 : record.start - 1;
    if (is_every("STANDIN_DROP") || !ARRAY_PUSH(pending.records, record))
        dropped++;
}

void trace_replay(struct graph_slots *slots, uint32_t correlation, bool has_fills) {
    gpu_lock();
    if (slots->correlation && callbacks_are_finalized())
        abort(); /* Its slots have been freed. */
    if (is_on && has_fills && !traces_fills)
        gpu_log("device memory leaks");
    if (is_on) {
        *slots = (struct graph_slots){correlation, records_made};
    } else if (slots->correlation) {
        bool are_reused = records_made - slots->first_record >= SLOTS;
        FOR_EACH (record, pending.records)
            record->end += are_reused || record->correlationId == slots->correlation ? 1000000 : 0;
    }
    gpu_unlock();
}

static void deliver(void) {
    gpu_lock();
    struct pending taken = pending;
    pending = (struct pending){0};
    gpu_unlock();
    for (size_t done = 0; done < taken.records.count;) {
        uint8_t *buffer = NULL;
        size_t size = 0;
        size_t limit = 0;
        request(&buffer, &size, &limit);
        size_t count = size / sizeof *taken.records.items;
        count = count < taken.records.count - done ? count : taken.records.count - done;
        if (!buffer)
            break;
        memcpy(buffer, taken.records.items + done, count * sizeof *taken.records.items);
        complete(NULL, 0, buffer, size, count * sizeof *taken.records.items);
        done += count;
    }
    free(taken.records.items);
}

void trace_deliver_if_full(void) {
    gpu_lock();
    bool is_full = pending.records.count >= FULL;
    gpu_unlock();
    if (is_full)
        deliver();
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc on_request,
                                           CUpti_BuffersCallbackCompleteFunc on_complete) {
    MAY_FAIL();
    request = on_request;
    complete = on_complete;
    owner = getpid();
    return CUPTI_SUCCESS;
}

static CUptiResult turn(CUpti_ActivityKind kind, bool on) {
    gpu_lock();
    bool *state = kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL ? &is_on
                  : kind == CUPTI_ACTIVITY_KIND_MEMSET          ? &traces_fills
                  : kind == CUPTI_ACTIVITY_KIND_MEMCPY          ? &traces_copies
                                                                : NULL;
    bool allowed = state && !(on && (sass_is_on_anywhere() || sampling_is_enabled_anywhere()));
    if (allowed)
        *state = on;
    gpu_unlock();
    if (state == &is_on)
        gpu_log(on ? "trace on" : "trace off");
    return allowed ? CUPTI_SUCCESS : CUPTI_ERROR_NOT_COMPATIBLE;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind) {
    MAY_FAIL();
    return turn(kind, true);
}

CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind) {
    MAY_FAIL();
    return turn(kind, false);
}

static void add_unfinished(const struct work *work) {
    trace_add(work, false);
    ((struct work *)work)->is_traced = false;
}

static void add_nothing(const struct work *work) {
    (void)work;
}

CUptiResult cuptiActivityFlushAll(uint32_t flags) {
    if (getpid() != owner) {
        fputs("standin: a flush in a forked child hangs\n", stderr);
        abort();
    }
    MAY_FAIL();
    gpu_for_each_running(flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED ? add_unfinished : add_nothing);
    /* A buffer is held back while any record in it is incomplete. */
    static atomic_int flushes;
    int64_t every = gpu_variable("STANDIN_LATE_RECORDS");
    if (flags & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED || !every || ++flushes % every == 0)
        deliver();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetTimestamp(uint64_t *now_ns) {
    MAY_FAIL();
    *now_ns = (uint64_t)clock_now_ns();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t used, CUpti_Activity **record) {
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(CUpti_ActivityKernel9) : buffer;
    *record = (CUpti_Activity *)next;
    return next < buffer + used ? CUPTI_SUCCESS : CUPTI_ERROR_MAX_LIMIT_REACHED;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t stream, size_t *count) {
    (void)context, (void)stream;
    MAY_FAIL();
    gpu_lock();
    *count = dropped;
    dropped = 0;
    gpu_unlock();
    return CUPTI_SUCCESS;
}
