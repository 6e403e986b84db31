/* When the library has held one of the program's threads. A kernel that can wait, and that ran
 * during a hold, may have been stretched by it. Nothing is kept until there is such a kernel. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Around anything that holds a thread. Pass the first one's result to the second. */
uint64_t holds_begin(void);
void holds_end(uint64_t began_ns);

/* Whether a hold of some milliseconds has ended since the last call. */
bool holds_take_long_one(void);

/* For how much of this span of the trace's clock any thread was held. */
int64_t holds_within_ns(uint64_t start_ns, int64_t duration_ns);
