#include "inject/measure/choice.h"

#include "inject/measure/collectors.h"
#include "inject/measure/spending.h"
#include "inject/policy/policy.h"
#include "inject/state/modules.h"
#include "inject/state/root.h"

/* Eager patching covers all that is loaded: milliseconds for a small program, and seconds that end
 * in an error for PyTorch. */
enum { MAX_EAGER_BYTES = 4 << 20 };

static struct conditions conditions_of(const struct context *context, const struct kernel *kernel) {
    const struct kernel_record *code = kernel->code;
    struct conditions conditions = {
        .collectors = collector_table,
        .counters_mode = (enum counters_mode)root.settings.number[SETTING_COUNTERS],
        .sass_mode = (enum sass_mode)root.settings.number[SETTING_SASS],
        .sampling_mode =
            context->measuring.failures[COLLECTOR_SAMPLING] ? SAMPLING_NEVER : root_sampling_mode(),
        .has_sites = code->may_use_local || code->may_call,
        .communicates = kernel->communicates,
        .waits = code->can_wait == UNKNOWN ? WAITS_UNKNOWN
                 : code->can_wait          ? WAITS_MAYBE
                                           : WAITS_NEVER,
        .can_patch_eagerly = !context->measuring.eager_patching_failed &&
                             modules_loaded_bytes(context->handle) <= MAX_EAGER_BYTES,
        .uses_one_stream = !context->uses_many_streams,
        .is_rerun = root.is_rerun,
        .deadline_ns = root.deadline_ns,
    };
    FOR_EACH_COLLECTOR (id)
        conditions.has_failed[id] = context->measuring.failures[id] != NULL;
    return conditions;
}

/* Brings up to date which collectors the shape will not get, and whether it is done. */
static struct conditions review(const struct context *context, struct shape *shape) {
    assert(root_is_locked());
    struct shape_measuring *measuring = &shape->measuring;
    struct conditions conditions = conditions_of(context, shape->kernel);
    FOR_EACH_COLLECTOR (id) {
        const struct collector *collector = &collector_table[id];
        const struct explanation *refusal =
            collector->refusal ? collector->refusal(&measuring->progress, &conditions) : NULL;
        measuring->refusals[id] = refusal ? refusal : context->measuring.failures[id];
    }
    measuring->done_in = policy_is_done(&measuring->progress, &conditions) ? context : NULL;
    measuring->is_done = policy_is_done_everywhere(&measuring->progress, &conditions);
    return conditions;
}

/* If the budget must know the shape's time first, the launch is given to finding that, once. */
static void ask_budget(struct shape *shape, struct choice *choice) {
    choice->grant = spending_ask(shape);
    if (choice->grant == GRANT_TIME_FIRST && shape->measuring.progress.was_timed_for_budget)
        choice->grant = GRANT_REFUSED;
    if (choice->grant == GRANT_REFUSED || choice->grant == GRANT_TIME_FIRST)
        shape->measuring.failures[collector_table[choice->collector].serves] =
            explain(REASON_OVER_BUDGET);
    if (choice->grant == GRANT_TIME_FIRST)
        choice->collector = COLLECTOR_CLOCK;
}

struct choice choice_make(const struct context *context, struct shape *shape) {
    struct progress *progress = &shape->measuring.progress;
    root_lock();
    struct choice choice = {.conditions = review(context, shape)};
    choice.collector = policy_next(progress, &choice.conditions);
    if (choice.collector == COLLECTOR_NONE)
        policy_count_launch(progress, COLLECTOR_NONE);
    else
        ask_budget(shape, &choice);
    const struct collector *collector = &collector_table[choice.collector];
    choice.needs_results_read = choice.grant != GRANT_REFUSED && collector->needs_results_read &&
                                collector->needs_results_read(progress, &choice.conditions);
    root_unlock();
    return choice;
}

void choice_note_outcome(const struct context *context, struct shape *shape,
                         enum collector_id collector, const struct explanation *failure) {
    root_lock();
    shape->measuring.failures[collector_table[collector].serves] = failure;
    review(context, shape);
    root_unlock();
}

void choice_reconsider_all(void) {
    root_lock();
    FOR_EACH_SHAPE (shape)
        shape->measuring.done_in = NULL;
    root_unlock();
}
