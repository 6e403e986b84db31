// Kernels that a replay must not disturb. It prints the same with and without a correct one.
#include <vector>

#include "common.cuh"

constexpr int N = BLOCKS * THREADS, VALUES = 48, SUMS = 1024;

__constant__ float weights[VALUES];
__device__ unsigned long long visits;

__device__ __forceinline__ float relax(float x, int rounds) {
    float a[VALUES], sum = 0;
#pragma unroll
    for (int k = 0; k < VALUES; k++)
        a[k] = x * weights[k];
#pragma unroll 1
    for (int t = 0; t < rounds; t++)
#pragma unroll
        for (int k = 0; k < VALUES; k++)
            a[k] = fmaf(a[k], a[(k + 7) % VALUES], a[(k + 13) % VALUES]) * 0.5f;
#pragma unroll
    for (int k = 0; k < VALUES; k++)
        sum += a[k];
    return sum / VALUES;
}

// Updates in place, reads a __constant__ table and adds to a __device__ variable.
KERNEL __launch_bounds__(THREADS, 8) in_place(float *data, int rounds) {
    THREAD;
    data[i] += relax(data[i], rounds);
    if (threadIdx.x == 0)
        atomicAdd(&visits, 1);
}

// Its sums differ in their last bits from one launch to the next.
KERNEL __launch_bounds__(THREADS, 8) float_atomics(const float *data, float *sums, int rounds) {
    THREAD;
    atomicAdd(&sums[i % SUMS], relax(data[i], rounds));
}

__device__ __noinline__ float product(float x, float y) {
    return x * y;
}

// Inlined, the multiplication and the addition may fuse, and round once.
KERNEL fuses_when_inlined(const float *data, float *out, int rounds) {
    THREAD;
    float x = data[i];
#pragma unroll 1
    for (int t = 0; t < 8 * rounds; t++)
        x = product(x, 1.0009766f) + 0.1234567f;
    out[i] = x;
}

// `memory` is plain, pitched, async or pinned.
static float *allocate(const char *memory) {
    float *buffer = nullptr;
    size_t pitch = 0;
    if (!strcmp(memory, "pitched"))
        CHECK(cudaMallocPitch(&buffer, &pitch, THREADS * sizeof(float), BLOCKS));
    else if (!strcmp(memory, "async"))
        CHECK(cudaMallocAsync(&buffer, N * sizeof(float), 0));
    else if (!strcmp(memory, "pinned"))
        CHECK(cudaMallocHost(&buffer, N * sizeof(float)));
    else
        CHECK(cudaMalloc(&buffer, N * sizeof(float)));
    return buffer;
}

int main(int count, char **words) {
    std::vector<float> host(N);
    for (int i = 0; i < N; i++)
        host[i] = (i % 9973) / 40000.f;
    float *data = allocate(count > 1 ? words[1] : "plain");
    float *sums = zeros(SUMS * sizeof(float)), *out = zeros(N * sizeof(float));
    CHECK(cudaMemcpy(data, host.data(), N * sizeof(float), cudaMemcpyDefault));
    CHECK(cudaMemcpyToSymbol(weights, &host[9000], sizeof weights));
    for (int step = 0; step < 5; step++) {
        in_place<<<BLOCKS, THREADS>>>(data, 8);
        float_atomics<<<BLOCKS, THREADS>>>(data, sums, 8);
        fuses_when_inlined<<<BLOCKS, THREADS>>>(data, out, 8);
    }
    unsigned long long counted = 0;
    CHECK(cudaMemcpyFromSymbol(&counted, visits, sizeof counted));
    printf("stateful: %llu visits, data %016llx, out %016llx\n", counted,
           checksum(data, N * sizeof(float)), checksum(out, N * sizeof(float)));
    return finish("stateful");
}
