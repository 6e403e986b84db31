/* Drives a context's PC sampling, and gives the samples to the kernels. policy/collector.h has the
 * contract of each step; sampling_phases.h says when they are taken. */
#pragma once

#include "inject/state/contexts.h"

/* With the period in the context. */
const struct explanation *use_sampling_start(struct context *context);

/* Unlike the others, this needs no idle context. */
void use_sampling_read(struct context *context);

/* Reads all the samples so far, so that later ones come apart from them. */
void use_sampling_separate(struct context *context);

void use_sampling_stop(struct context *context);

/* Around the time that SASS metrics are on, so that the code they patch can still be sampled. A
 * failure is one of sampling alone. */
void use_sampling_before_patch(struct context *context);
void use_sampling_after_patch(struct context *context);
