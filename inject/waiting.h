/* Kernels that can wait for the host or for a later launch. If the library holds the program while
 * one runs, the kernel may be waiting for just what is held back. So each may hold the program for
 * one deadline in a run, and a launch that ran during a hold may have been stretched by it.
 *
 * A set of such kernels is a word with a bit for each. Past 63 kernels, some share a bit. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The set that stands for one more kernel. */
uint64_t waiting_add_kernel(void);

/* The set that stands for all that is launched without being identified, as outside a range. */
static inline uint64_t waiting_unknown_kernels(void) {
    return 1;
}

/* How much longer these kernels may hold the program: the least that any has left. */
int64_t waiting_allowance_ns(uint64_t kernels);

/* Takes `ns` from what each has left. */
void waiting_charge(uint64_t kernels, int64_t ns);

/* Around anything that holds one of the program's threads. Pass the first one's result to the
 * second. */
uint64_t waiting_begin_hold(void);
void waiting_end_hold(uint64_t began_ns);

/* Whether a hold long enough to be charged has ended since the last call. */
bool waiting_take_long_hold(void);

/* For how much of this span of the trace's clock a thread was held. */
int64_t waiting_held_ns(uint64_t start_ns, int64_t duration_ns);
