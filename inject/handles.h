/* Which kernel a handle stands for in a context, with a cache for each thread. */
#pragma once

#include <cuda.h>
#include <stdint.h>

#include "inject/caller.h"

/* NULL if it is not known. Takes the root's lock only if this thread has not asked before. */
struct kernel *handles_get(struct caller *caller, CUcontext context, CUfunction handle);

/* Never 0. An answer holds for as long as this stays the same. */
uint64_t handles_generation(void);

/* These need the root's lock. */
void handles_put(CUcontext context, CUfunction handle, struct kernel *kernel);

/* For when code is unloaded: the driver reuses handles. */
void handles_forget(void);
