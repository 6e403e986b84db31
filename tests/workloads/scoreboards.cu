// Instructions that set and wait for scoreboard barriers. It is inspected, and never run.
#include <cuda_pipeline.h>

__device__ __noinline__ float pick(const float *either, const float *const *table, int i) {
    return either[i] + table[i][0];
}

// Of the callee's generic loads, one can reach the array.
extern "C" __global__ void generic_array(float *out, const float *const *table, int n) {
    float a[32];
    for (int i = 0; i < 32; i++)
        a[i] = out[i] * n;
    out[threadIdx.x] = pick(n > 5 ? a : out, table, n & 31);
}

// The same loads, and a frame that they cannot reach.
extern "C" __global__ void generic_elsewhere(float *out, const float *const *table, int n) {
    float a[32];
    for (int i = 0; i < 32; i++)
        a[i] = out[i] * n;
    out[threadIdx.x] = pick(table[40], table, n & 31) + a[threadIdx.x & 31];
}

extern "C" __global__ void other_memories(float *out, cudaTextureObject_t texture,
                                          cudaSurfaceObject_t surface, int n) {
    __shared__ float staged[2][128];
    float a[32];
    for (int i = 0; i < 32; i++)
        a[i] = tex1Dfetch<float>(texture, i * n);
    for (int i = 0; i < 2; i++) {
        __pipeline_memcpy_async(&staged[i][threadIdx.x], out + i * n + threadIdx.x, 4);
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    float x = staged[0][threadIdx.x] + surf1Dread<float>(surface, 4 * n);
    __pipeline_wait_prior(0);
    surf1Dwrite(x + staged[1][threadIdx.x], surface, 4 * threadIdx.x);
    atomicAdd(out, a[atomicAdd((int *)out + 1, n) & 31]);
}

extern "C" __global__ void jump_table(float *out, int n) {
    float a[32];
    for (int i = 0; i < 32; i++)
        a[i] = out[i] * n;
    float x = a[n & 31];
    asm volatile("{ targets: .branchtargets sine, cosine, root, power, done;"
                 "brx.idx %1, targets;"
                 "sine: sin.approx.f32 %0, %0; bra done;"
                 "cosine: cos.approx.f32 %0, %0; bra done;"
                 "root: sqrt.approx.f32 %0, %0; bra done;"
                 "power: ex2.approx.f32 %0, %0;"
                 "done: }"
                 : "+f"(x)
                 : "r"(threadIdx.x % 5));
    out[threadIdx.x] = x;
}

extern "C" __global__ void nothing_to_charge(float *out) {
    out[threadIdx.x] += 1;
}
