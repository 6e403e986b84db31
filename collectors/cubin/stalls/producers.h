/* Follows an instruction's wait mask back to the instructions that it may be waiting for. */
#pragma once

#include "collectors/cubin/stalls/graph.h"

/* A search that serves for many instructions of one graph. */
struct producers;

/* Each search takes at most `work` steps. NULL without memory. */
struct producers *producers_new(const struct graph *graph, size_t work);
void producers_free(struct producers *search);

/* Sets `found` to the instructions that set a barrier of `waiter` which nothing waits for on some
 * path between the two. Where the work runs out, these are the nearest. False without memory. */
bool producers_find(struct producers *search, struct spot waiter, struct spots *found);
