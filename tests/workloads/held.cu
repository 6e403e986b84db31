// Kernels that wait for what the program does next, in a program too large to patch eagerly.
//     held NAME    runs the function of that name
#include "cases.cuh"

__device__ char ballast[5 << 20] = {1};

struct Flags {
    int released, gave_up;
};

// It has local accesses and a call, so only its wait keeps it from being patched.
KERNEL k_wait(volatile Flags *flags, int round) {
    volatile char table[16];
    table[round & 15] = ballast[round];
    for (auto start = now_ns(); flags->released < round && !flags->gave_up;)
        flags->gave_up = now_ns() - start > 2000000000;
    ballast[round] = table[threadIdx.x & 15];
}

KERNEL k_release(volatile Flags *flags, int round) {
    if (round)
        flags->released = round;
}

KERNEL k_histogram(int *bins, int n) {
    int seen[16] = {};
    for (int k = 0; k < n; k++)
        seen[atomicAdd(&bins[(threadIdx.x + k) & 15], 1) & 15]++;
    bins[16 + threadIdx.x] = seen[n & 15];
}

static volatile Flags *flags;

template <class Round> static void ten_rounds(Round run) {
    double held = 0;
    for (int round = 1; round <= 10; round++) {
        double start = seconds();
        run(round);
        CHECK(cudaDeviceSynchronize());
        held += seconds() - start;
    }
    printf("gave up %d, took %.3f\n", flags->gave_up, held);
}

static void for_next_launch() {
    cudaStream_t streams[2];
    for (auto &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    ten_rounds([&](int round) {
        k_wait<<<1, 1, 0, streams[0]>>>(flags, round);
        k_release<<<1, 1, 0, streams[1]>>>(flags, round);
    });
}

// The first two launches end by themselves.
static void for_host() {
    flags->released = 2;
    ten_rounds([](int round) {
        k_wait<<<1, 1>>>(flags, round);
        k_release<<<1, 1>>>(flags, 0);
        flags->released = std::max(round, 2);
    });
}

static void histogram() {
    int *bins = (int *)zeros(4096);
    ten_rounds([&](int) { k_histogram<<<1, 32>>>(bins, 100); });
}

int main(int count, char **words) {
    const Case cases[] = {CASE(for_next_launch), CASE(for_host), CASE(histogram)};
    // Loading a kernel later would itself wait for the GPU.
    cudaFuncAttributes attributes;
    CHECK(cudaFuncGetAttributes(&attributes, k_wait));
    CHECK(cudaFuncGetAttributes(&attributes, k_release));
    CHECK(cudaHostAlloc((void **)&flags, sizeof *flags, cudaHostAllocMapped));
    flags->released = flags->gave_up = 0;
    return run_case(cases, count, words);
}
