/* Drives a context's SASS metrics, and gives their results to the shapes. policy/collector.h has
 * the contract of each step. */
#pragma once

#include "inject/state/shapes.h"

const struct explanation *use_sass_start(struct context *context);
const struct explanation *use_sass_begin(struct context *context,
                                         const struct conditions *conditions);
const struct explanation *use_sass_end(struct context *context, struct shape *shape,
                                       const struct explanation *failure);
void use_sass_stop(struct context *context);
bool use_sass_repair(struct context *context);
void use_sass_end_context(struct context *context);
