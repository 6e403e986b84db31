// Two kernels that call one function. With -rdc it has a section of its own.
#include "common.cuh"

extern "C" __device__ __noinline__ float twice(float x) {
    return 2 * x;
}

KERNEL k_one(float *out) {
    *out = twice(*out);
}

KERNEL k_other(float *out) {
    *out = twice(*out) + 1;
}
