// Changes that harm a kernel quietly. -DKERNEL picks the kernel, and -DWORSE makes the change.

#include <cassert>

#define TALLY 1
#define PRODUCT 2
#define SPECIALISED 3
#define MIX 4

#if KERNEL == TALLY
// The array always has a frame. Fully unrolled, the loop keeps it in registers all the same.
extern "C" __global__ void tally(float *data, int rounds, int probe) {
    constexpr int BINS = 40;
    float *mine = data + blockIdx.x * blockDim.x + threadIdx.x;
    float bins[BINS];
#pragma unroll
    for (int i = 0; i < BINS; i++)
        bins[i] = mine[i * 4096];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#ifdef WORSE
#pragma unroll 4
#else
#pragma unroll
#endif
        for (int i = 0; i < BINS; i++)
            bins[i] = bins[i] * bins[i] + data[round];
    }
    *mine = bins[probe];
}
#endif

#if KERNEL == PRODUCT
__device__ __forceinline__ void multiply(float (&d)[4], size_t a, size_t b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
                 "{%0,%1,%2,%3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "l"(a), "l"(b));
}

// An assert is a call, and with one ptxas makes each wgmma wait for the one before.
extern "C" __global__ void __launch_bounds__(128) product(float4 *out, size_t *tiles, int count) {
    float sums[4] = {};
#pragma unroll 1
    for (int tile = 0; tile < count; tile++) {
        const size_t a = tiles[2 * tile], b = tiles[2 * tile + 1];
#ifdef WORSE
        assert(a != 0);
#endif
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int k = 0; k < 8; k += 2)
            multiply(sums, a + k, b + k);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    }
    out[threadIdx.x] = {sums[0], sums[1], sums[2], sums[3]};
}
#endif

// It keeps `Values` floats in registers.
template <int Values> __device__ __forceinline__ void work(float *data, int rounds) {
    float *mine = data + blockIdx.x * blockDim.x + threadIdx.x;
    float values[Values];
#pragma unroll
    for (int i = 0; i < Values; i++)
        values[i] = mine[i * 4096];
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < Values; i++)
            values[i] = values[i] * values[(i + 5) % Values] + data[round];
#pragma unroll
    for (int i = 0; i < Values; i++)
        mine[i * 4096] = values[i];
}

#if KERNEL == SPECIALISED
// What harms this one is -rdc, under which ptxas ignores setmaxnreg; then it does spill.
extern "C" __global__ void __launch_bounds__(384, 1) specialised(float *data, int rounds) {
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
        work<16>(data, rounds);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
        work<200>(data, rounds);
    }
}
#endif

#if KERNEL == MIX
// More values need more registers, so that fewer blocks fit.
extern "C" __global__ void mix(float *data, int rounds) {
#ifdef WORSE
    work<70>(data, rounds);
#else
    work<8>(data, rounds);
#endif
}
#endif
