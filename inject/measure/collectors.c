#include "inject/measure/collectors.h"

#include "inject/measure/isolation.h"
#include "inject/measure/use_counters.h"
#include "inject/measure/use_sampling.h"
#include "inject/measure/use_sass.h"
#include "inject/policy/rules.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"

const struct collector collector_table[COLLECTOR_COUNT] = {
    [COLLECTOR_COUNTERS] = {.refusal = rules_counters_refusal,
                            .serves = COLLECTOR_COUNTERS,
                            .uses_range_profiler = true,
                            .start = use_counters_start,
                            .begin = use_counters_begin,
                            .end = use_counters_end,
                            .read = use_counters_read,
                            .stop = use_counters_stop},
    [COLLECTOR_CLOCK] = {.serves = COLLECTOR_SASS},
    [COLLECTOR_SASS] = {.refusal = rules_sass_refusal,
                        .needs_time_alone = rules_sass_needs_time_alone,
                        .needs_results_read = rules_sass_needs_results_read,
                        .serves = COLLECTOR_SASS,
                        .uses_range_profiler = true,
                        .patches_code = true,
                        .wait_limit_ns = rules_sass_wait_limit_ns,
                        .start = use_sass_start,
                        .begin = use_sass_begin,
                        .end = use_sass_end,
                        .stop = use_sass_stop,
                        .repair = use_sass_repair,
                        .end_context = use_sass_end_context},
    [COLLECTOR_SAMPLING] = {.serves = COLLECTOR_SAMPLING,
                            .excludes_range_profiler = true,
                            .start = use_sampling_start,
                            .read = use_sampling_read,
                            .stop = use_sampling_stop},
};

static const struct explanation *get_range_profiler(struct context *context,
                                                    enum collector_id user) {
    FOR_EACH_COLLECTOR (id)
        if (collector_table[id].excludes_range_profiler)
            collector_table[id].stop(context);
    if (context->measuring.failures[user]) /* One of those could not be stopped. */
        return context->measuring.failures[user];
    const struct explanation *failure = use_counters_enable_profiler(context);
    FOR_EACH_COLLECTOR (id)
        if (failure && collector_table[id].uses_range_profiler)
            contexts_fail_collector(context, id, failure);
    return failure;
}

const struct explanation *collectors_start(struct context *context, enum collector_id id) {
    const struct collector *collector = &collector_table[id];
    if (!collector->start)
        return NULL;
    isolation_set(&context->isolation, ISOLATION_STARTING_CUPTI);
    profiler_lock_set_starting_cupti(true);
    const struct explanation *failure =
        collector->uses_range_profiler ? get_range_profiler(context, id) : NULL;
    if (!failure)
        failure = collector->start(context);
    profiler_lock_set_starting_cupti(false);
    isolation_set(&context->isolation, ISOLATION_ON);
    return failure;
}

const struct explanation *collectors_begin(struct context *context,
                                           const struct measurement *measurement,
                                           const struct conditions *conditions) {
    assert(profiler_lock_is_mine() && !context->measuring.open.shape);
    const struct collector *collector = &collector_table[measurement->collector];
    struct isolation *isolation = &context->isolation;
    const struct explanation *failure = collectors_start(context, measurement->collector);
    if (failure || !collector->begin)
        return failure;
    if (isolation->intrusions != measurement->intrusions_before)
        return explain(REASON_JOINED);
    if (collector->patches_code)
        isolation_set_patched(isolation, measurement->wait_limit_ns);
    failure = collector->begin(context, conditions);
    if (failure)
        isolation_set(isolation, ISOLATION_ON);
    return failure;
}

const struct explanation *collectors_end(struct context *context,
                                         const struct explanation *failure) {
    const struct measurement *open = &context->measuring.open;
    assert(profiler_lock_is_mine() && open->shape);
    const struct collector *collector = &collector_table[open->collector];
    return collector->end ? collector->end(context, open->shape, failure) : failure;
}

void collectors_read(struct context *context) {
    assert(profiler_lock_is_mine());
    FOR_EACH_COLLECTOR (id)
        if (collector_table[id].read)
            collector_table[id].read(context);
    context->measuring.unread_since_ns = 0;
}

void collectors_stop(struct context *context) {
    assert(profiler_lock_is_mine() || profiler_lock_is_withheld());
    FOR_EACH_COLLECTOR (id)
        if (collector_table[id].stop)
            collector_table[id].stop(context);
    context->measuring.open.shape = NULL;
}

void collectors_repair(struct context *context) {
    assert(profiler_lock_is_mine());
    bool is_repaired = true;
    FOR_EACH_COLLECTOR (id)
        if (collector_table[id].repair && context->measuring.failures[id])
            is_repaired &= collector_table[id].repair(context);
    context->measuring.needs_repair = !is_repaired;
}

void collectors_end_context(struct context *context) {
    FOR_EACH_COLLECTOR (id)
        if (collector_table[id].end_context)
            collector_table[id].end_context(context);
}
