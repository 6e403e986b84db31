/* The stream captures that are open. A captured launch does not run. While any capture is open,
 * nothing is measured and the trace is neither turned on nor off. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

struct capture {
    CUstream stream;            /* The one on which it began. */
    CUcontext context, primary; /* They differ in a green context. */
};

bool captures_any_open(void);

/* Whether work given to `stream` now would be captured. */
bool captures_include(CUstream stream);

/* Before a capture begins, and after it has ended or failed to begin. In between, the profiler lock
 * is withheld. */
void captures_open(void);
void captures_close(void);

/* Keeps a capture that has begun, so that the end of its stream or context can close it. */
void captures_remember(struct capture capture);

/* Forgets one capture with this stream and context, where NULL matches any. False if there is none.
 * It is for the caller to close it. */
bool captures_forget(CUstream stream, CUcontext context);
