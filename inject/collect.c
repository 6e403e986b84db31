#include "inject/collect.h"

#include <stdlib.h>

#include "base/clock.h"
#include "collectors/trace.h"
#include "inject/lifetime.h"
#include "inject/notes.h"
#include "inject/root.h"
#include "inject/turn.h"
#include "inject/warm_up.h"

static void warn_of_counters(const char *reason) {
    static atomic_bool has_warned;
    if (!atomic_exchange(&has_warned, true))
        notes_warn("achieved occupancy is missing: %s", reason);
}

static void receive_counters(void *tag, const struct counters_record *record, const char *reason) {
    struct shape *shape = tag;
    struct counters_record *copy = record ? malloc(sizeof *copy) : NULL;
    if (copy)
        *copy = *record;
    const char *failure = copy ? NULL : notes_keep(record ? "out of memory" : reason);
    root_lock();
    shape->counters = copy;
    shape->counters_failure = failure;
    shape->progress.has_counters = copy != NULL;
    shape->progress.instructions = copy ? copy->traffic.instructions : 0;
    if (!copy) {
        shape->settled = false;
        shape->settled_in = NULL;
    }
    root_unlock();
    if (failure)
        warn_of_counters(failure);
}

static void give_counters_back(struct context *context, bool is_idle) {
    if (context->counters)
        counters_free(context->counters, is_idle);
    context->counters = NULL;
    context->undecoded_since_ns = 0;
}

/* The session may be half started or have an open range, so it is ended. */
static const char *lose_counters(struct context *context, const struct reason *why) {
    warn_of_counters(why->text);
    give_counters_back(context, true);
    context->counters_failure = notes_keep(why->text);
    return context->counters_failure;
}

static const char *lose_sass(struct context *context, const struct reason *why) {
    notes_warn("instructions are not counted: %s", why->text);
    context->sass_failure = notes_keep(why->text);
    return context->sass_failure;
}

static const char *leave_patched(struct context *context, const struct reason *why) {
    notes_warn("kernels may stay patched, and so slow and not timed: %s; --sass never avoids that",
               why->text);
    context->is_left_patched = true;
    context->sass_failure = notes_keep(why->text);
    return context->sass_failure;
}

static const char *enable(struct context *context) {
    struct reason why;
    if (context->counters)
        return NULL;
    warm_up_wait();
    context->counters =
        counters_enable(&root.api, context->handle, context->device->attributes.record.device,
                        receive_counters, &why);
    lifetime_finish_first();
    if (context->counters)
        return NULL;
    notes_warn("kernels are only counted and timed: %s", why.text);
    const char *failure = notes_keep(why.text);
    context->counters_failure = failure;
    context->sass_failure = failure;
    return failure;
}

static const char *prepare(struct context *context, enum action action) {
    struct device *device = context->device;
    struct reason why;
    const char *failure = enable(context);
    if (failure)
        return failure;
    if (action == ACTION_COUNTERS)
        return counters_start(context->counters, &why) ? NULL : lose_counters(context, &why);
    if (!sass_configure(&root.api, &device->sass, context->handle, device->attributes.record.device,
                        counters_chip(context->counters), &why))
        return lose_sass(context, &why);
    context->has_used_sass_config = true;
    return NULL;
}

const char *collect_begin(struct context *context, enum action action, bool eagerly) {
    if (action == ACTION_ALONE)
        return NULL;
    int64_t intrusions = context->gate.intrusions;
    context->gate.state = GATE_PREPARING;
    turn_set_preparing(true);
    const char *failure = prepare(context, action);
    turn_set_preparing(false);
    context->gate.state = GATE_CLOSED;
    if (failure || context->gate.intrusions != intrusions)
        return failure ? failure : "another thread's work ran beside it";

    struct reason why;
    if (action == ACTION_COUNTERS)
        return counters_open_range(context->counters, &why) ? NULL : lose_counters(context, &why);
    context->gate.state = GATE_PATCHED;
    if (sass_begin(&root.api, &context->device->sass, context->handle, !eagerly,
                   &context->is_left_patched, &why))
        return NULL;
    context->gate.state = GATE_CLOSED;
    if (context->is_left_patched)
        return leave_patched(context, &why);
    if (eagerly)
        context->eager_patching_failed = true;
    return eagerly ? notes_keep(why.text) : lose_sass(context, &why);
}

static const char *end_counters(struct context *context, const char *failure) {
    struct shape *shape = context->measurement.shape;
    struct reason why;
    if (!context->undecoded_since_ns)
        context->undecoded_since_ns = clock_now_ns();
    if (!counters_close_range(context->counters, failure ? NULL : shape, &why))
        return lose_counters(context, &why);
    root_lock();
    shape->progress.has_counters = !failure;
    root_unlock();
    return failure;
}

static int64_t warps_of(const struct dimensions *size) {
    int64_t block_warps = ((int64_t)size->block[0] * size->block[1] * size->block[2] + 31) / 32;
    double warps = (double)block_warps * size->grid[0] * size->grid[1] * size->grid[2];
    return warps < 0x1p62 ? (int64_t)warps : INT64_MAX;
}

static const char *end_sass(struct context *context, const char *failure) {
    struct shape *shape = context->measurement.shape;
    struct tally tally = {.kernel = shape->kernel->code};
    struct sass_record *result = NULL;
    struct reason why;
    /* Read even what is dropped, so that none of it reaches the next result. */
    if (!sass_read(&root.api, &context->device->sass, context->handle, &tally, &why))
        failure = failure ? (context->sass_failure = failure) : lose_sass(context, &why);
    if (!failure && !(result = tally_result(&tally, warps_of(&shape->dimensions), &why)))
        failure = notes_keep(why.text);
    tally_clear(&tally);
    if (!sass_end(&root.api, context->handle, &why))
        leave_patched(context, &why);
    root_lock();
    shape->sass = result;
    shape->progress.has_sass = result != NULL;
    root_unlock();
    return failure;
}

const char *collect_end(struct context *context, const char *failure) {
    switch (context->measurement.action) {
    case ACTION_COUNTERS:
        return end_counters(context, failure);
    case ACTION_SASS:
        return end_sass(context, failure);
    default:
        return failure;
    }
}

void collect_decode(struct context *context) {
    if (context->counters)
        counters_decode(context->counters);
    context->undecoded_since_ns = 0;
}

void collect_unpatch(struct context *context) {
    if (context->is_left_patched)
        context->is_left_patched = !sass_disable(&root.api, context->handle, &(struct reason){""});
}

void collect_release(struct context *context) {
    const struct measurement *open = context->measurement.shape ? &context->measurement : NULL;
    if (open && open->action == ACTION_SASS)
        trace_resume(&(struct reason){""});
    give_counters_back(context, !open && !context->undecoded_since_ns && !context->is_gone);
    context->measurement.shape = NULL;
}
