/* Stream capture. A captured launch does not run, and nothing is measured while any is open. */
#pragma once

#include <cuda.h>
#include <stdbool.h>

bool captures_any_open(void);

/* Whether work given to `stream` now would be captured. */
bool captures_include(CUstream stream);

/* A context's captures end with it, and no call says so. */
void captures_end_context(CUcontext context);
