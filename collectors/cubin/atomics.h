/* Recognises the loops that end on an atomic's result and still wait for nobody: an update by
 * compare-and-swap, and a work queue. Where in doubt or out of resources, the answer is no. */
#pragma once

#include "collectors/cubin/body.h"

/* Whether each round of `loop` swaps against what the last one read, and leaves if that succeeds.
 * Such a loop goes on only while others change the value. */
bool atomics_is_update(struct reader *reader, const struct function *function,
                       const struct body *loop);

/* 1 or -1 if the instruction at `offset` is an atomic that adds a constant of that sign to an
 * integer, or else 0. */
int atomics_step(struct reader *reader, const struct function *function, const struct flow *flow,
                 uint32_t offset);
