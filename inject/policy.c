#include "inject/policy.h"

#include <string.h>

#include "base/containers.h"

enum {
    MAX_ATTEMPTS = 3,
    /* Patched code takes about a nanosecond for each warp instruction. That slows a kernel which
     * waits for memory by tens, and dense arithmetic by up to a thousand. */
    PATCHED_INSTRUCTION_NS = 1,
    WORST_SLOWDOWN = 1000,
    PATCHED_DEADLINES = 2,
    /* Without a count of instructions, a kernel must end within this part of the deadline. */
    QUICK_FRACTION = 20,
};

static bool would_crawl(const struct progress *progress, int64_t deadline_ns) {
    return progress->instructions
               ? progress->instructions * PATCHED_INSTRUCTION_NS >
                         PATCHED_DEADLINES * deadline_ns ||
                     progress->alone_ns > deadline_ns / PATCHED_DEADLINES
               : progress->alone_ns >
                     deadline_ns / (progress->has_counters ? PATCHED_DEADLINES : QUICK_FRACTION);
}

bool policy_needs_instructions(const struct progress *progress,
                               const struct conditions *conditions) {
    return conditions->sass_mode == SASS_AUTO && progress->has_counters &&
           !progress->instructions &&
           progress->alone_ns * WORST_SLOWDOWN > PATCHED_DEADLINES * conditions->deadline_ns;
}

int64_t policy_sass_patience_ns(const struct progress *progress, int64_t deadline_ns) {
    enum { MOST_DEADLINES = WORST_SLOWDOWN / QUICK_FRACTION };
    int64_t patience_ns = progress->alone_ns * 2 * WORST_SLOWDOWN;
    patience_ns =
        patience_ns < MOST_DEADLINES * deadline_ns ? patience_ns : MOST_DEADLINES * deadline_ns;
    return patience_ns > deadline_ns ? patience_ns : deadline_ns;
}

const char *policy_sass_refusal(const struct progress *progress,
                                const struct conditions *conditions) {
    if (conditions->sass_mode == SASS_NEVER)
        return "patching is off (--sass never, or --trace all)";
    if (conditions->sass_mode == SASS_ALWAYS)
        return NULL;
    if (!conditions->has_sites)
        return "the code has no local access and no call";
    if (conditions->communicates)
        return "a communication kernel is not patched, as that can hang it";
    if (conditions->waits == WAITS_MAYBE)
        return "its code can wait for the host or another kernel, so patching could hang it; "
               "--sass always takes the risk";
    if (conditions->waits == WAITS_UNKNOWN)
        return "its code was not read and may wait, so patching could hang it; --sass always "
               "takes the risk";
    if (progress->alone_ns < 0 && progress->outlived)
        return "no launch ended alone within the deadline, so patching could hang it";
    if (would_crawl(progress, conditions->deadline_ns))
        return "too slow to patch within the deadline; raise --deadline-ms";
    if (!conditions->can_patch_eagerly && !conditions->uses_one_stream)
        return "a program that is large or uses CUDA's libraries is not patched on several "
               "streams, as that can hang it; --sass always takes the risk";
    return NULL;
}

static enum action wanted(const struct progress *progress, const struct conditions *conditions) {
    if (progress->outlived)
        return ACTION_PLAIN;
    if (conditions->counters_mode != COUNTERS_NEVER && conditions->counters_usable &&
        !progress->has_counters && progress->counter_attempts < MAX_ATTEMPTS)
        return ACTION_COUNTERS;
    if (!conditions->sass_usable || progress->has_sass || progress->sass_attempts >= MAX_ATTEMPTS ||
        policy_sass_refusal(progress, conditions))
        return ACTION_PLAIN;
    if (progress->alone_ns >= 0 || conditions->sass_mode == SASS_ALWAYS)
        return ACTION_SASS;
    return progress->attempts < MAX_ATTEMPTS ? ACTION_ALONE : ACTION_PLAIN;
}

enum action policy_next(const struct progress *progress, const struct conditions *conditions) {
    /* Plain launches give the time: one after the first attempt, and two after each later one.
     * A rerun has had its chance of a time. */
    int gap = progress->attempts < 2 ? progress->attempts : 2;
    return conditions->is_rerun || progress->plain_launches >= gap ? wanted(progress, conditions)
                                                                   : ACTION_PLAIN;
}

bool policy_settled(const struct progress *progress, const struct conditions *conditions) {
    return wanted(progress, conditions) == ACTION_PLAIN;
}

bool policy_settled_everywhere(const struct progress *progress,
                               const struct conditions *conditions) {
    struct conditions best = *conditions;
    best.counters_usable = best.sass_usable = best.can_patch_eagerly = true;
    return policy_settled(progress, &best);
}

void policy_count(struct progress *progress, enum action action) {
    progress->plain_launches = action == ACTION_PLAIN ? progress->plain_launches + 1 : 0;
    progress->attempts += action != ACTION_PLAIN;
    progress->counter_attempts += action == ACTION_COUNTERS;
    progress->sass_attempts += action == ACTION_SASS;
}

bool policy_communicates(const char *symbol) {
    static const char *const words[] = {
        "nccl",      "nvshmem",    "deep_ep",  "allreduce",  "all_reduce",    "cross_device",
        "allgather", "all_gather", "alltoall", "all_to_all", "reducescatter", "reduce_scatter"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strcasestr(symbol, words[i]))
            return true;
    return false;
}
