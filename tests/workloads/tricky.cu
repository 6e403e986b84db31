// Code that is easy to misread. It is inspected, and never run.
#include <alloca.h>
#include <cassert>

#include "common.cuh"

// A division is a call to a helper.
KERNEL k_divide(const double *in, double *out) {
    out[0] = in[0] / in[1];
}

// A scalar parameter goes to printf's buffer, and is no copied parameter.
KERNEL k_print(int n) {
    printf("%d\n", n);
}

KERNEL k_system(float **out, int n) {
    assert(n > 0);
    *out = (float *)malloc(n);
}

struct Wide {
    float v[40];
};

// Four causes in one frame.
KERNEL __maxnreg__(32) k_shared_frame(Wide p, const float *in, float *out, int n) {
    THREAD;
    float a[32];
    for (int k = 0; k < 32; k++)
        a[k] = in[i + k];
#pragma unroll 1
    for (int t = 0; t < n; t++)
        a[(i * 7 + t) & 31] += 1; // array
    p.v[i % 40] += 1;             // param_copy
    out[i] = a[n & 31] + p.v[(i + n) % 40] + mix<48>(in, i, n);
    printf("%d %d\n", i, n);
}

KERNEL k_sines(const float *in, float *out) {
    out[0] = sinf(in[0]) + (float)cos((double)in[1]);
}

KERNEL k_alloca(float *out, int n) {
    volatile float *a = (float *)alloca(n * sizeof(float));
    for (int k = 0; k < n; k++)
        a[k] = out[k];
    out[0] = a[threadIdx.x];
}

__device__ __noinline__ float twice(float x) {
    return 2 * x;
}

__device__ __noinline__ float thrice(float x) {
    return 3 * x;
}

__device__ float (*choices[2])(float) = {twice, thrice};

KERNEL k_pointer(float *out, int n) {
    out[0] = choices[n & 1](out[0]);
}

// On sm_80 to sm_89, the loop's exit is a CALL that only jumps.
KERNEL k_jump(const float *in, float *out, int n) {
    THREAD;
    out[i] = mix<300>(in, i, n);
}

#if __CUDA_ARCH__ == 900 && defined(__CUDA_ARCH_FEAT_SM90_ALL)
KERNEL __launch_bounds__(384, 1) k_budget(const float *in, float *out, int n) {
    THREAD;
    if (threadIdx.x < 128)
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    else
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    out[i] = in[i] + n;
}
#endif
