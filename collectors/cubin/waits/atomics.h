/* Recognises the loops that end on an atomic's result and still wait for nobody: an update by
 * compare-and-swap, and a work queue. Where in doubt or out of resources, the answer is no. */
#pragma once

#include "collectors/cubin/waits/body.h"

/* Whether each round of `loop` swaps against what the last one read, and leaves if that succeeds.
 * Such a loop goes on only while others change the value. */
bool atomics_is_update(struct reader *reader, const struct function *function,
                       const struct body *loop);

/* Of an atomic addition to an integer at `offset`: 1 if it adds a positive constant, and -1 if it
 * may subtract. 0 for any other instruction. */
int atomics_step(struct reader *reader, const struct function *function, const struct flow *flow,
                 uint32_t offset);
