/* Finds libcupti. Loading a copy other than the program's own can break the program, so the order
 * is: already loaded, the hint, a Python program's packages, beside the program's CUDA libraries,
 * $CUDA_HOME, the loader's path, /usr/local/cuda. */
#pragma once

#include "base/reason.h"

/* `hint` is NULL, a library or its folder. Only a CUPTI up to the driver's `major` version is
 * searched for. Returns a dlopen handle that is never closed. */
void *cupti_search(const char *hint, int major, struct reason *why);
