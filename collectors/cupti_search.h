/* Finds libcupti. Loading a copy other than the program's own can break the program, so the order
 * is: already loaded, the hint, a Python program's packages, beside the program's CUDA libraries,
 * $CUDA_HOME, the environment into which pip installed spillscope, the loader's path,
 * /usr/local/cuda, and the user's Python. */
#pragma once

#include "base/reason.h"

/* `hint` is NULL, a library or its folder. Only a CUPTI up to the driver's `major` version is
 * searched for. Returns a dlopen handle that is never closed. */
void *cupti_search(const char *hint, int major, struct reason *why);

/* Call it before counters or samples. It loads the libnvperf_host.so that lies beside `cupti_path`,
 * if there is one, which takes 0.1 s the first time. CUPTI asks the loader for that library by
 * name, so pip's finds none, or that of another release's toolkit. */
void cupti_load_perfworks(const char *cupti_path);
