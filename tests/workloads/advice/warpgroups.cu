// Kernels with wgmma and setmaxnreg, for sm_90a. They are inspected, and never run.
// A comment with a kernel's name marks the line that its advice must point at.
#include <cassert>

#define KERNEL extern "C" __global__ void

__device__ __forceinline__ void multiply(float (&d)[4], unsigned long a, unsigned long b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %5, 1, 1, "
                 "1, 0, 0;"
                 : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
                 : "l"(a), "l"(b));
}

template <int Steps, int InFlight, typename Check>
__device__ __forceinline__ void product(float4 *out, const unsigned long *tiles, int count,
                                        Check check) {
    float sums[4] = {};
#pragma unroll 1
    for (int tile = 0; tile < count; tile++) {
        const unsigned long a = tiles[2 * tile], b = tiles[2 * tile + 1];
        check(a);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (int k = 0; k < Steps; k++)
            multiply(sums, a + 2 * k, b + 2 * k);
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(InFlight) : "memory");
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    out[threadIdx.x] = {sums[0], sums[1], sums[2], sums[3]};
}

KERNEL serialised(float4 *out, const unsigned long *tiles, int count) {
    product<4, 0>(out, tiles, count, [](unsigned long a) { assert(a != 0); }); // serialised
}

KERNEL pipelined(float4 *out, const unsigned long *tiles, int count) {
    product<4, 1>(out, tiles, count, [](unsigned long) {});
}

KERNEL single(float4 *out, const unsigned long *tiles, int count) {
    product<1, 0>(out, tiles, count, [](unsigned long) {});
}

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

template <int Few, int FewValues, int Many, int ManyValues>
__device__ __forceinline__ void roles(float *data, int rounds) {
    if (threadIdx.x < 128) {
        asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Few));
        work<FewValues>(data, rounds);
    } else {
        asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Many));
        work<ManyValues>(data, rounds);
    }
}

KERNEL __launch_bounds__(384, 1) specialised(float *data, int rounds) {
    roles<40, 16, 232, 180>(data, rounds);
}

KERNEL __launch_bounds__(384, 1) starved_role(float *data, int rounds) {
    roles<24, 30, 240, 60>(data, rounds);
}

KERNEL unbounded_roles(float *data, int rounds) {
    roles<40, 4, 232, 8>(data, rounds);
}
