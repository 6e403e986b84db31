#include "inject/measure/use_sass.h"

#include "collectors/trace.h"
#include "inject/measure/use_sampling.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

static const struct explanation *give_up(struct context *context, const struct reason *why) {
    notes_warn("instructions are not counted: %s", why->text);
    return contexts_fail_collector(context, COLLECTOR_SASS, notes_keep(why));
}

static const struct explanation *leave_patched(struct context *context, const struct reason *why) {
    notes_warn("kernels may stay patched, and so slow and not timed: %s; --sass never avoids that",
               why->text);
    context->measuring.needs_repair = true;
    return contexts_fail_collector(context, COLLECTOR_SASS, notes_keep(why));
}

const struct explanation *use_sass_start(struct context *context) {
    struct device *device = context->device;
    struct reason why;
    if (!sass_configure(root_api(), &device->sass, context->handle,
                        device->attributes.record.device,
                        counters_chip(context->measuring.counters), &why))
        return give_up(context, &why);
    context->measuring.has_used_sass_config = true;
    return NULL;
}

const struct explanation *use_sass_begin(struct context *context,
                                         const struct conditions *conditions) {
    struct reason why;
    bool is_lazy = !conditions->can_patch_eagerly;
    bool is_left_patched = false;
    use_sampling_before_patch(context);
    if (context->measuring.failures[COLLECTOR_SASS]) { /* Sampling could not be ended. */
        use_sampling_after_patch(context);
        return context->measuring.failures[COLLECTOR_SASS];
    }
    if (sass_begin(root_api(), &context->device->sass, context->handle, is_lazy, &is_left_patched,
                   &why))
        return NULL;
    use_sampling_after_patch(context);
    if (is_left_patched)
        return leave_patched(context, &why);
    if (is_lazy)
        return give_up(context, &why);
    context->measuring.eager_patching_failed = true;
    context->measuring.setbacks++;
    return notes_keep(&why);
}

static int64_t warps_of(const struct dimensions *size) {
    int64_t block_warps = ((int64_t)size->block[0] * size->block[1] * size->block[2] + 31) / 32;
    double warps = (double)block_warps * size->grid[0] * size->grid[1] * size->grid[2];
    return warps < 0x1p62 ? (int64_t)warps : INT64_MAX;
}

const struct explanation *use_sass_end(struct context *context, struct shape *shape,
                                       const struct explanation *failure) {
    struct tally tally = {.kernel = shape->kernel->code};
    struct sass_record *result = NULL;
    struct reason why;
    /* Read even what is dropped, so that none of it reaches the next result. */
    if (!sass_read(root_api(), &context->device->sass, context->handle, &tally, &why))
        failure = failure ? contexts_fail_collector(context, COLLECTOR_SASS, failure)
                          : give_up(context, &why);
    if (!failure && !(result = tally_result(&tally, warps_of(&shape->dimensions), &why)))
        failure = notes_keep(&why);
    tally_clear(&tally);
    if (!sass_end(root_api(), context->handle, &why))
        leave_patched(context, &why);
    use_sampling_after_patch(context);
    root_lock();
    shape->measuring.sass = result;
    root_unlock();
    return failure;
}

/* A context can end during a patched launch. Its patches end with it, but the trace is shared. */
void use_sass_stop(struct context *context) {
    const struct measurement *open = &context->measuring.open;
    if (!open->shape || open->collector != COLLECTOR_SASS)
        return;
    trace_resume(&(struct reason){0});
    use_sampling_after_patch(context);
}

bool use_sass_repair(struct context *context) {
    return sass_disable(root_api(), context->handle, &(struct reason){0});
}

void use_sass_end_context(struct context *context) {
    struct device *device = context->device;
    if (atomic_exchange(&context->measuring.has_used_sass_config, false))
        sass_unconfigure(root_api(), &device->sass, device->attributes.record.device);
}
