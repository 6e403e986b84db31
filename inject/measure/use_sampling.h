/* Drives a context's PC sampling, and gives the samples to the kernels. policy/collector.h has the
 * contract of each step; sampling_phases.h says when they are taken. */
#pragma once

#include "inject/state/contexts.h"

/* With the period in the context. */
const struct explanation *use_sampling_start(struct context *context);

/* Unlike the others, this needs no idle context. */
void use_sampling_read(struct context *context);

void use_sampling_stop(struct context *context);
