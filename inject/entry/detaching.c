#include "inject/entry/detaching.h"

#include "base/clock.h"
#include "base/log.h"
#include "inject/hooks/dispatch.h"
#include "inject/replay/exclusion.h"
#include "inject/replay/queue.h"
#include "inject/state/captures.h"
#include "inject/state/graphs.h"

/* Long enough to notice a thread that polls ten times a second. */
#define QUIET_NS (200 * MILLISECOND)

/* Past this, other threads are let in again, in case CUPTI is waiting for one of its own. */
#define LONGEST_DETACHING_NS (5 * SECOND)

/* Each retry waits twice as long as the last. */
enum { MOST_TRIES = 5 };
#define FIRST_RETRY_NS (250 * MILLISECOND)

/* A launching thread takes STAGE_WANTED to STAGE_TRYING, and that to one of the three outcomes. The
 * writer's thread makes the other moves. */
enum stage {
    STAGE_UNSTARTED,
    STAGE_WANTED,
    STAGE_TRYING,
    STAGE_DISTURBED, /* A later try may succeed. */
    STAGE_REFUSED,
    STAGE_DETACHED,
};

static _Atomic(enum stage) stage;
static struct reason obstacle; /* It belongs to the thread that makes the next move. */

/* A graph that was once traced goes on writing to CUPTI's buffers, which detaching may free. */
static bool has_no_graph(void) {
    return !graphs_any() || fail(&obstacle, "the program has CUDA graphs");
}

static bool is_undisturbed(void) {
    return (!captures_any_open() || fail(&obstacle, "a stream was capturing")) &&
           (!exclusion_is_awaited() || fail(&obstacle, "other threads kept calling the driver"));
}

static bool stays_quiet(void) {
    int64_t since_ns = clock_now_ns();
    while (is_undisturbed() && clock_now_ns() - since_ns < QUIET_NS)
        clock_pause(since_ns);
    return is_undisturbed();
}

/* CUPTI may wait for the GPU without a limit, and a kernel may be waiting for this thread. */
static bool drain_all(void) {
    int64_t until_ns = clock_now_ns() + root.deadline_ns;
    enum drained drained = DRAINED_IDLE;
    for (const struct context *context = contexts_all(); context && drained == DRAINED_IDLE;
         context = context->next) {
        if (context->has_ended)
            continue;
        struct queue queue;
        bool switched = contexts_make_current(context->handle);
        drained = queue_open(&queue, context->handle, NULL, &obstacle)
                      ? queue_wait(&queue, until_ns - clock_now_ns())
                      : DRAINED_FAULT;
        queue_close(&queue);
        contexts_restore_current(switched);
    }
    return drained == DRAINED_IDLE ||
           fail_as(&obstacle, drained == DRAINED_BUSY ? REASON_GPU_BUSY : REASON_GPU_FAILED);
}

/* With the other threads shut out. A wait that runs out is not tried again, so that a kernel which
 * waits for the host holds the program only once. */
static enum stage detach_if_quiet(void) {
    if (!has_no_graph())
        return STAGE_REFUSED;
    if (!stays_quiet())
        return STAGE_DISTURBED;
    if (!drain_all())
        return STAGE_REFUSED;
    if (!is_undisturbed())
        return STAGE_DISTURBED;
    exclusion_lapse_in(LONGEST_DETACHING_NS);
    counters_deinitialize(root_api());
    if (!CUPTI_CALL(root_api(), &obstacle, cuptiFinalize))
        return STAGE_REFUSED;
    root.is_active = false;
    return STAGE_DETACHED;
}

static void after_launch(void) {
    if (stage != STAGE_WANTED ||
        !atomic_compare_exchange_strong(&stage, &(enum stage){STAGE_WANTED}, STAGE_TRYING))
        return;
    if (exclusion_take()) {
        stage = detach_if_quiet();
        exclusion_release();
    } else {
        reason_format(&obstacle, "another thread's call to the driver outlasted the deadline");
        stage = STAGE_REFUSED;
    }
}

static void retry_when_due(void) {
    static int tries = 1;
    static int64_t retry_at_ns;
    if (tries == MOST_TRIES) {
        stage = STAGE_REFUSED;
    } else if (!retry_at_ns) {
        retry_at_ns = clock_now_ns() + (FIRST_RETRY_NS << (tries - 1));
    } else if (clock_now_ns() >= retry_at_ns) {
        retry_at_ns = 0;
        tries++;
        stage = STAGE_WANTED;
    }
}

bool detaching_tick(void) {
    assert(threads_self()->role == THREAD_WRITER);
    switch (atomic_load(&stage)) {
    case STAGE_UNSTARTED:
        stage = dispatch_watch_all_calls(after_launch, &obstacle) ? STAGE_WANTED : STAGE_REFUSED;
        return false;
    case STAGE_DISTURBED:
        retry_when_due();
        return false;
    case STAGE_REFUSED:
        dispatch_unsubscribe();
        log_line("CUPTI stays attached, and slows each launch a little: %s", obstacle.text);
        return true;
    case STAGE_DETACHED:
        log_line("CUPTI is detached");
        return true;
    default:
        return false;
    }
}

void detaching_cancel(void) {
    atomic_compare_exchange_strong(&stage, &(enum stage){STAGE_WANTED}, STAGE_REFUSED);
}
