/* What CUPTI's profiling calls check before they do anything. */
#pragma once

#include <dlfcn.h>
#include <stdlib.h>

#include "tests/standin/standin.h"

/* `bytes` is the struct's size in CUPTI 12.6, which refuses those of later headers. */
#define CHECK_PARAMS(call, size_member, bytes)           \
    MAY_FAIL();                                          \
    if ((call)->size_member != (bytes) || (call)->pPriv) \
    return CUPTI_ERROR_INVALID_PARAMETER

/* STANDIN_NO_TOOLKIT stands for pip's CUPTI on a machine with no toolkit. It asks the loader for
 * libnvperf_host.so by name, and does not look in its own folder. */
#define CHECK_PERFWORKS()                                                                      \
    if (getenv("STANDIN_NO_TOOLKIT") && !dlopen("libnvperf_host.so", RTLD_LAZY | RTLD_NOLOAD)) \
    return CUPTI_ERROR_NOT_INITIALIZED
