/* When each collector is safe and worth running, as pure functions. collector.h has the contract
 * of each. */
#pragma once

#include "inject/policy/collector.h"

const struct explanation *rules_counters_refusal(const struct progress *progress,
                                                 const struct conditions *conditions);

const struct explanation *rules_sass_refusal(const struct progress *progress,
                                             const struct conditions *conditions);
bool rules_sass_needs_time_alone(const struct progress *progress,
                                 const struct conditions *conditions);
bool rules_sass_needs_results_read(const struct progress *progress,
                                   const struct conditions *conditions);
int64_t rules_sass_wait_limit_ns(const struct progress *progress, int64_t deadline_ns);

/* Whether a kernel of this name may wait for other GPUs. */
bool rules_is_communication_kernel(const char *symbol);
