#include "inject/policy/rules.h"

#include <string.h>

#include "base/containers.h"

enum {
    /* Patched code takes about a nanosecond for each warp instruction. That slows a kernel which
     * waits for memory by tens, and dense arithmetic by up to a thousand. */
    PATCHED_INSTRUCTION_NS = 1,
    WORST_SLOWDOWN = 1000,
    /* A patched launch should end within so many deadlines. */
    PATCHED_DEADLINES = 2,
    /* Without a count of instructions, a kernel must end within this part of the deadline. */
    QUICK_FRACTION = 20,
};

const struct explanation *rules_counters_refusal(const struct progress *progress,
                                                 const struct conditions *conditions) {
    (void)progress;
    if (conditions->counters_mode == COUNTERS_NEVER)
        return explain(REASON_COUNTERS_OFF);
    return conditions->sampling_mode == SAMPLING_FIRST ? explain(REASON_SAMPLING_INSTEAD) : NULL;
}

static bool is_too_slow_to_patch(const struct progress *progress, int64_t deadline_ns) {
    if (progress->instructions * PATCHED_INSTRUCTION_NS > PATCHED_DEADLINES * deadline_ns)
        return true;
    bool is_counted = progress->instructions || progress->has_result[COLLECTOR_COUNTERS];
    return progress->alone_ns > deadline_ns / (is_counted ? PATCHED_DEADLINES : QUICK_FRACTION);
}

const struct explanation *rules_sass_refusal(const struct progress *progress,
                                             const struct conditions *conditions) {
    if (conditions->sass_mode == SASS_NEVER)
        return explain(REASON_PATCHING_OFF);
    if (conditions->sampling_mode == SAMPLING_FIRST)
        return explain(REASON_SAMPLING_INSTEAD);
    if (conditions->sass_mode == SASS_ALWAYS)
        return NULL;
    if (!conditions->has_sites)
        return explain(REASON_NOTHING_TO_COUNT);
    if (conditions->communicates)
        return explain(REASON_COMMUNICATES);
    if (conditions->waits == WAITS_MAYBE)
        return explain(REASON_CAN_WAIT);
    if (conditions->waits == WAITS_UNKNOWN)
        return explain(REASON_CODE_UNREAD);
    if (progress->alone_ns < 0 && progress->outlasted_deadline)
        return explain(REASON_NEVER_ENDED_ALONE);
    if (is_too_slow_to_patch(progress, conditions->deadline_ns))
        return explain(REASON_TOO_SLOW_TO_PATCH);
    if (!conditions->can_patch_eagerly && !conditions->uses_one_stream)
        return explain(REASON_SEVERAL_STREAMS);
    return NULL;
}

bool rules_sass_needs_time_alone(const struct progress *progress,
                                 const struct conditions *conditions) {
    return progress->alone_ns < 0 && conditions->sass_mode != SASS_ALWAYS;
}

/* A kernel that could take too long at the worst slowdown is judged by its count of instructions.
 */
bool rules_sass_needs_results_read(const struct progress *progress,
                                   const struct conditions *conditions) {
    return conditions->sass_mode == SASS_AUTO && progress->has_result[COLLECTOR_COUNTERS] &&
           !progress->instructions &&
           progress->alone_ns * WORST_SLOWDOWN > PATCHED_DEADLINES * conditions->deadline_ns;
}

/* Longer than the deadline, since what the program launched meanwhile would be patched too. */
int64_t rules_sass_wait_limit_ns(const struct progress *progress, int64_t deadline_ns) {
    int64_t most_ns = deadline_ns * (WORST_SLOWDOWN / QUICK_FRACTION);
    int64_t limit_ns = progress->alone_ns * 2 * WORST_SLOWDOWN;
    return limit_ns > most_ns ? most_ns : limit_ns < deadline_ns ? deadline_ns : limit_ns;
}

bool rules_is_communication_kernel(const char *symbol) {
    static const char *const words[] = {
        "nccl",      "nvshmem",    "deep_ep",  "allreduce",  "all_reduce",    "cross_device",
        "allgather", "all_gather", "alltoall", "all_to_all", "reducescatter", "reduce_scatter"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(symbol, words[i]))
            return true;
    return false;
}
