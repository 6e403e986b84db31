/* Kernels in which it is known which lines set the values that fill the registers. A comment at a
 * line's end names that line for the tests. The loads are volatile, so they stay where they are. */
#define KERNEL extern "C" __global__ void
#ifndef HELD
#define HELD 120
#endif

template <int N> __device__ __forceinline__ float fold(float x, const float (&values)[N]) {
#pragma unroll
    for (int k = 0; k < N; k++)
        x = fmaf(x, x, values[k]);
    return x;
}

/* HELD and 20 values are held through a loop; 30 others are done with before. */
KERNEL k_held(const volatile float *in, float *out, int n) {
    float early[30], many[HELD], few[20];
    in += threadIdx.x;
#pragma unroll
    for (int k = 0; k < 30; k++)
        early[k] = in[k * 32]; // early
    float x = 0;
#pragma unroll 1
    for (int t = 0; t < n; t++)
        x = fold(x, early);
#pragma unroll
    for (int k = 0; k < HELD; k++)
        many[k] = in[k * 64]; // many
#pragma unroll
    for (int k = 0; k < 20; k++)
        few[k] = in[k * 96]; // few
#pragma unroll 1
    for (int t = 0; t < n; t++)
        x = fold(fold(x, many), few);
    out[threadIdx.x] = x;
}

__device__ __noinline__ float leaf(float x) {
    return x * x + 1;
}

/* Six values wait in registers that the ABI would let the callee overwrite. */
KERNEL k_over_call(const volatile float *in, float *out, int n) {
    float kept[6], later[40];
    in += threadIdx.x;
#pragma unroll
    for (int k = 0; k < 6; k++)
        kept[k] = in[k * 32]; // kept
    float x = leaf(in[1]);    // call
#pragma unroll
    for (int k = 0; k < 40; k++)
        later[k] = in[k * 64];
#pragma unroll 1
    for (int t = 0; t < n; t++)
        x = fold(fold(x, kept), later);
    out[threadIdx.x] = x;
}

KERNEL __launch_bounds__(1024, 2) k_spilled(const volatile float *in, float *out, int n) {
    float values[64];
    in += threadIdx.x;
#pragma unroll
    for (int k = 0; k < 64; k++)
        values[k] = in[k * 32]; // loaded
    float x = 0;
#pragma unroll 1
    for (int t = 0; t < n; t++)
        x = fold(x, values);
    out[threadIdx.x] = x;
}
