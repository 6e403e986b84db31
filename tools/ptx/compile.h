/* Compiles PTX with the toolkit's ptxas and nvlink, as a rebuild would, or else with the driver. */
#pragma once

#include "tools/ptx/compile_job.h"

/* Runs as many compilers at a time as there are processors. After Ctrl-C (child_interruption) it
 * ends them, and the jobs that were not finished fail. */
void compile_all(struct compile_job *jobs, size_t count);

/* Writes the cubin to `path`, and returns it read. On failure there is no file. */
struct cubin *compile_ptx(const char *text, int architecture, const char *path, struct reason *why);

/* Whether the compiler knows the pragma enable_smem_spilling. It tries one, in `folder`. */
bool compile_can_spill_to_shared(int architecture, const char *folder);
