/* How many blocks of a kernel fit on a multiprocessor, from the architecture's number alone.
 * It needs no GPU and none of CUDA's headers; a unit test holds it to NVIDIA's calculator. */
#pragma once

#include "schema/records.h"

enum { OCCUPANCY_MOST_THREADS = 1024 }; /* In a block. */

struct block_needs {
    int architecture; /* 90 for sm_90. */
    int threads, registers;
    int shared_bytes; /* Static and dynamic. */
    int barriers;
};

/* Fills all of `out` but its register steps, with 0 blocks for a kernel that cannot launch. It
 * takes the largest carveout of shared memory, which is the driver's default.
 * False if the architecture is not known, or a need is UNKNOWN. */
bool occupancy_calculate(struct block_needs needs, struct occupancy_record *out);
