/* Which launch of a shape gets which collector. Pure functions of counts and times. */
#pragma once

#include "inject/policy/collector.h"

/* The collector for the shape's next launch, or COLLECTOR_NONE. */
enum collector_id policy_next(const struct progress *progress, const struct conditions *conditions);

/* Whether that is COLLECTOR_NONE for every later launch too. */
bool policy_is_done(const struct progress *progress, const struct conditions *conditions);

/* Whether it would be so also in a context where every collector works. */
bool policy_is_done_everywhere(const struct progress *progress,
                               const struct conditions *conditions);

/* Notes that a launch was given this collector, or none. */
void policy_count_launch(struct progress *progress, enum collector_id id);
