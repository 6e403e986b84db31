/* Which kernel a handle stands for in a context, with a cache for each thread. */
#pragma once

#include <cuda.h>

#include "inject/state/threads.h"

/* NULL if it is not known. Takes the root lock only if this thread has not asked before. */
struct kernel *handles_get(struct thread_state *thread, CUcontext context, CUfunction handle);

/* These need the root lock. */
void handles_put(CUcontext context, CUfunction handle, struct kernel *kernel);

/* For when code is unloaded: the driver reuses handles. */
void handles_forget(void);
