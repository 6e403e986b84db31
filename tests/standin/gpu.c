/* Runs kernels: each stream in order, and the streams side by side. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "tests/standin/standin.h"

#define GIVE_UP_NS (3 * SECOND)

struct kernel {
    struct behaviour behaviour;
    int64_t executions;
    UT_hash_handle hh;
};

struct stream {
    const void *identity;
    uint32_t id;
    int64_t started_ns, ended_ns; /* Of its last kernel. */
    bool has_dependents;
    UT_hash_handle hh;
};

static struct stream *streams;
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static struct kernel *kernels;
static ARRAY(struct work) queue;
static uint64_t last_work;
static bool has_hung;

void gpu_lock(void) {
    pthread_mutex_lock(&lock);
}

void gpu_unlock(void) {
    pthread_mutex_unlock(&lock);
}

void *gpu_need(void *allocated) {
    if (!allocated)
        abort();
    return allocated;
}

int gpu_variable(const char *name) {
    const char *value = getenv(name);
    return value ? (int)strtol(value, NULL, 10) : 0;
}

void gpu_log(const char *event) {
    if (gpu_variable("STANDIN_LOG"))
        fprintf(stderr, "standin: %s\n", event);
}

static struct kernel *kernel_named(const char *name) {
    struct kernel *kernel = NULL;
    gpu_lock();
    HASH_FIND(hh, kernels, name, strnlen(name, sizeof kernel->behaviour.name - 1), kernel);
    if (!kernel) {
        kernel = gpu_need(calloc(1, sizeof *kernel));
        snprintf(kernel->behaviour.name, sizeof kernel->behaviour.name, "%s", name);
        kernel->behaviour.ns = 2 * MICROSECOND;
        HASH_ADD_STR(kernels, behaviour.name, kernel);
    }
    gpu_unlock();
    return kernel;
}

struct behaviour *standin_behaviour(const char *name) {
    return &kernel_named(name)->behaviour;
}

int64_t standin_executions(const char *name) {
    return kernel_named(name)->executions;
}

bool standin_has_hung(void) {
    return has_hung;
}

int64_t gpu_warps(const struct work *work) {
    const struct shape *shape = &work->shape;
    return (int64_t)shape->grid[0] * shape->grid[1] * shape->grid[2] *
           ((shape->block[0] * shape->block[1] * shape->block[2] + 31) / 32);
}

static struct stream *stream_of(const struct work *work) {
    struct stream *stream = NULL;
    HASH_FIND_PTR(streams, &work->stream, stream);
    if (!stream) {
        stream = gpu_need(calloc(1, sizeof *stream));
        *stream = (struct stream){.identity = work->stream, .id = HASH_COUNT(streams) + 1};
        HASH_ADD_PTR(streams, identity, stream);
    }
    return stream;
}

/* The trace shows a dependent launch from just after the start of the kernel ahead of it. Short
 * kernels end at once here, so others would overlap too; in such a stream they are made not to. */
static void end(struct work *work) {
    struct stream *stream = stream_of(work);
    if (work->shape.is_dependent && stream->ended_ns) {
        work->started_ns = stream->started_ns + 1;
        work->ns += stream->ended_ns - work->started_ns;
        stream->has_dependents = true;
    } else if (stream->has_dependents && work->started_ns < stream->ended_ns) {
        work->started_ns = stream->ended_ns;
    }
    work->stream_id = stream->id;
    stream->started_ns = work->started_ns;
    stream->ended_ns = work->started_ns + work->ns;
    trace_add(work, true);
}

static bool may_start(const struct work *work) {
    for (const struct work *earlier = queue.items; earlier < work; earlier++)
        if (earlier->context == work->context && earlier->stream == work->stream)
            return false;
    return true;
}

static void signal_if_waiting(struct work *work, const char *name, int64_t now_ns) {
    if (work->is_signalled || strcmp(standin_behaviour(work->code->name)->waits_for, name) != 0)
        return;
    work->is_signalled = true;
    if (work->started_ns && now_ns - work->started_ns > work->ns)
        work->ns = now_ns - work->started_ns;
}

static void start(struct work *work, int64_t now_ns) {
    work->started_ns = now_ns;
    for (struct work *earlier = queue.items; earlier < work; earlier++)
        signal_if_waiting(earlier, work->code->name, now_ns);
}

/* Kernels of under a millisecond end at once, and only the trace shows their time. */
static bool has_ended(struct work *work, int64_t now_ns) {
    const struct behaviour *behaviour = standin_behaviour(work->code->name);
    enum oddity oddity = effects_oddity_of(work->code);
    if (oddity == ODDITY_HANGS || (*behaviour->waits_for && !work->is_signalled)) {
        int64_t limit_ns = behaviour->patience_ns ? behaviour->patience_ns : GIVE_UP_NS;
        if (now_ns - work->started_ns <= limit_ns)
            return false;
        has_hung |= !behaviour->patience_ns;
        work->ns = limit_ns;
        return true;
    }
    if (work->ns >= MILLISECOND && now_ns - work->started_ns < work->ns)
        return false;
    work->context->has_faulted |= behaviour->faults || oddity == ODDITY_FAULTS;
    return true;
}

static void advance(void) {
    int64_t now_ns = clock_now_ns();
    for (size_t i = 0; i < queue.count;) {
        struct work *work = &queue.items[i++];
        if (!work->started_ns && may_start(work))
            start(work, now_ns);
        if (!work->started_ns || !has_ended(work, now_ns))
            continue;
        end(work);
        memmove(work, work + 1, (queue.count-- - i) * sizeof *work);
        i = 0;
    }
}

void standin_release(void) {
    gpu_lock();
    advance();
    FOR_EACH (work, queue)
        signal_if_waiting(work, "host", clock_now_ns());
    advance();
    gpu_unlock();
}

static bool is_held(const struct CUctx_st *context) {
    bool held = false;
    gpu_lock();
    advance();
    FOR_EACH (work, queue)
        held |= work->context == context && work->holds_others;
    gpu_unlock();
    return held;
}

/* While a lazily patched kernel runs, the next launch's call does not return. */
void gpu_run(struct work work) {
    for (int64_t since_ns = clock_now_ns(); is_held(work.context);)
        clock_pause(since_ns);
    gpu_lock();
    work.number = ++last_work;
    const struct behaviour *behaviour = standin_behaviour(work.code->name);
    work.ns = behaviour->ns + behaviour->ns_per_access * (work.code->loads + work.code->stores);
    work.is_traced = trace_is_on();
    if (work.shape.priority)
        gpu_log("a launch with a priority");
    kernel_named(work.code->name)->executions++;
    sass_add(&work);
    counters_add(&work);
    sampling_add(&work);
    if (!ARRAY_PUSH(queue, work))
        abort();
    advance();
    struct timespec patching =
        clock_timespec(work.context->sass.is_on ? behaviour->patching_ns : 0);
    gpu_unlock();
    if (patching.tv_sec || patching.tv_nsec)
        nanosleep(&patching, NULL);
    trace_deliver_if_full();
}

uint64_t gpu_last_work(void) {
    gpu_lock();
    uint64_t number = last_work;
    gpu_unlock();
    return number;
}

bool gpu_is_done(const struct CUctx_st *context, uint64_t last) {
    bool is_done = true;
    gpu_lock();
    advance();
    FOR_EACH (work, queue)
        is_done &= work->context != context || work->number > last;
    gpu_unlock();
    return is_done;
}

void gpu_wait(const struct CUctx_st *context) {
    graphs_forbid_in_capture(context);
    uint64_t last = gpu_last_work();
    for (int64_t since_ns = clock_now_ns(); !gpu_is_done(context, last);)
        clock_pause(since_ns);
}

void gpu_for_each_running(void (*visit)(const struct work *work)) {
    gpu_lock();
    advance();
    FOR_EACH (work, queue)
        visit(work);
    gpu_unlock();
}

const char *standin_leftovers(void) {
    gpu_lock();
    const char *what = driver_context()->sass.is_on             ? "patched code"
                       : counters_are_started(driver_context()) ? "started counters"
                       : sampling_is_enabled(driver_context())  ? "sampling"
                       : callbacks_are_finalized()              ? "no CUPTI"
                       : !trace_is_on()                         ? "no trace"
                                                                : "nothing";
    gpu_unlock();
    return what;
}
