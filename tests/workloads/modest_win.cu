// A kernel that is launched once, and is 1.08 times as fast at 64 registers on an H100.
#include "common.cuh"

constexpr int VALUES = 40, FEW_BLOCKS = 128;

// A short part that spills at 32 registers, and a long one that no limit changes.
KERNEL __maxnreg__(32) mixed(float *data, int rounds, int steps) {
    float *mine = data + blockIdx.x * THREADS + threadIdx.x;
    float values[VALUES];
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        values[i] = *mine + i;
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < VALUES; i++)
            values[i] = values[i] * 0.5f + values[(i + 1) % VALUES] * 0.25f;
    float sum = 0;
#pragma unroll
    for (int i = 0; i < VALUES; i++)
        sum += values[i];
#pragma unroll 16
    for (int step = 0; step < steps; step++)
        sum = sum * 0.999f + 1;
    *mine = sum;
}

int main() {
    mixed<<<FEW_BLOCKS, THREADS>>>(zeros(FEW_BLOCKS * THREADS * sizeof(float)), 4500, 20000000);
    return finish("modest_win");
}
