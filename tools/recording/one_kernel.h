/* For the verbs that are about one kernel. */
#pragma once

#include "tools/recording/recording.h"

/* Gives the key of the kernel that the recording was opened for, as `wanted`, and puts a `run_id`
 * other than 0 in the table `wanted_run`. If several match, it lists them and fails. */
bool one_kernel_choose(const struct recording *recording, const char *wanted, long run_id,
                       int64_t *key, struct reason *why);
