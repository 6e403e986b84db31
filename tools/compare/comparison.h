/* Two recordings side by side, for diff and check. */
#pragma once

#include "tools/recording/recording.h"

// clang-format off
#define FLAG_MATCH {"match", 0, "A=B", "pair these two kernels, by id or name; may be repeated"}
// clang-format on

/* Opens `after`, and gives it these temporary tables:
 *
 *   before, after                   compared.sql
 *   before_causes, after_causes     compared_causes.sql
 *   before_skipped, after_skipped   compared_skipped.sql
 *   before_blocks, after_blocks     compared_blocks.sql
 *   pairs                           before_key, after_key, is_ambiguous
 *   traffic                         compared_traffic.sql
 *   steps                           compared_steps.sql
 *
 * and the SQL function occupancy_of(architecture, threads, registers, shared_bytes, barriers).
 * A kernel without a partner has NULL for the other key. With no `before`, its tables are empty. */
bool comparison_open(struct recording *recording, const char *before, const char *after,
                     const struct invocation *invocation, struct reason *why);
