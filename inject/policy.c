#include "inject/policy.h"

#include <string.h>

#include "base/containers.h"

enum {
    MAX_ATTEMPTS = 3,
    /* Patching slows most kernels less than this, so they still end within the deadline. */
    EXPECTED_SLOWDOWN = 20,
};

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
    if (progress->alone_ns < 0 && progress->outlived)
        return "no launch ended alone within the deadline, so patching could hang it";
    if (progress->alone_ns > conditions->deadline_ns / EXPECTED_SLOWDOWN)
        return "too slow to patch; raise --deadline-ms to 20 times its time";
    if (!conditions->can_patch_eagerly && !conditions->uses_one_stream)
        return "a large program on several streams is not patched, as that can hang it; "
               "--sass always takes the risk";
    return NULL;
}

static enum action wanted(const struct progress *progress, const struct conditions *conditions) {
    if (progress->outlived)
        return ACTION_PLAIN;
    if (conditions->counters_usable && !progress->has_counters &&
        progress->counter_attempts < MAX_ATTEMPTS)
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
