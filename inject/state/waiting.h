/* Kernels whose code can wait for the host or for a later launch. If the library holds the program
 * while one runs, the kernel may be waiting for just what is held back. So each has an allowance:
 * it may hold the program for one deadline in a run.
 *
 * A set of such kernels is a word with a bit for each. Past 63 kernels, some share a bit. None of
 * this takes a lock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The set that stands for all that is launched without being identified, as outside a range. */
#define WAITING_UNKNOWN_KERNELS UINT64_C(1)

/* Returns the set that stands for one more kernel. */
uint64_t waiting_add_kernel(void);

bool waiting_has_any_kernel(void);

/* How much longer these kernels may hold the program: the least that any has left. */
int64_t waiting_allowance_ns(uint64_t kernels);

/* Takes `ns` from what each has left. */
void waiting_charge(uint64_t kernels, int64_t ns);
