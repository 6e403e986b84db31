#include "inject/policy/policy.h"

#include <string.h>

enum { MAX_ATTEMPTS = 3 };

static enum collector_id first_wanted(const struct progress *progress,
                                      const struct conditions *conditions) {
    if (progress->outlasted_deadline)
        return COLLECTOR_NONE;
    FOR_EACH_COLLECTOR (id) {
        const struct collector *collector = &conditions->collectors[id];
        if (!collector->refusal || conditions->has_failed[id] || progress->has_result[id] ||
            progress->attempts_of[id] >= MAX_ATTEMPTS || collector->refusal(progress, conditions))
            continue;
        if (!collector->needs_time_alone || !collector->needs_time_alone(progress, conditions))
            return id;
        if (progress->attempts < MAX_ATTEMPTS)
            return COLLECTOR_CLOCK;
    }
    return COLLECTOR_NONE;
}

enum collector_id policy_next(const struct progress *progress,
                              const struct conditions *conditions) {
    /* Plain launches give the time: one after the first attempt, and two after each later one.
     * A rerun needs none, as the first run has had them. */
    int plain_launches_due = progress->attempts < 2 ? progress->attempts : 2;
    return conditions->is_rerun || progress->plain_launches >= plain_launches_due
               ? first_wanted(progress, conditions)
               : COLLECTOR_NONE;
}

bool policy_is_done(const struct progress *progress, const struct conditions *conditions) {
    return first_wanted(progress, conditions) == COLLECTOR_NONE;
}

bool policy_is_done_everywhere(const struct progress *progress,
                               const struct conditions *conditions) {
    struct conditions best = *conditions;
    memset(best.has_failed, 0, sizeof best.has_failed);
    best.can_patch_eagerly = true;
    best.sampling_mode = SAMPLING_NEVER;
    return policy_is_done(progress, &best);
}

void policy_count_launch(struct progress *progress, enum collector_id id) {
    if (id == COLLECTOR_NONE) {
        progress->plain_launches++;
        return;
    }
    progress->plain_launches = 0;
    progress->attempts++;
    progress->attempts_of[id]++;
}
