/* Drives a context's counters and SASS metrics, and files their results with the shapes.
 * Each call needs the turn, and the context current and idle. A reason that is returned lasts. */
#pragma once

#include "inject/catalog.h"

/* NULL, or why the collector did not start. */
const char *collect_begin(struct context *context, enum action action, bool eagerly);

/* Ends the open measurement; with a `failure`, its result is dropped. Returns NULL, or why there
 * is no result. */
const char *collect_end(struct context *context, const char *failure);

void collect_decode(struct context *context);

/* Tries again to end patching that could not be ended. */
void collect_unpatch(struct context *context);

/* Also for a context that is ending, idle or not. */
void collect_release(struct context *context);
