// Kernels whose faults need -rdc. They are inspected, and never run.
// A comment with a kernel's name marks the line that its advice must point at.
#include <cstdio>

#define KERNEL extern "C" __global__ void

struct State {
    float value[64];
};

__device__ __noinline__ State advance(State old) {
    State next;
#pragma unroll
    for (int i = 0; i < 64; i++)
        next.value[i] = old.value[i] * old.value[(i + 1) % 64];
    return next;
}

KERNEL struct_by_value(State *states, int steps) {
    State state = states[threadIdx.x];
#pragma unroll 1
    for (int step = 0; step < steps; step++)
        state = advance(state); // struct_by_value
    states[threadIdx.x] = state;
    if (steps < 0)
        printf("%d steps\n", steps);
}

__device__ __noinline__ State spread(float seed) {
    State made;
#pragma unroll
    for (int i = 0; i < 64; i++)
        made.value[i] = seed * i;
    return made;
}

KERNEL struct_returned(State *states, float seed) {
    states[threadIdx.x] = spread(seed); // struct_returned
}

// Like a returned struct, but through a reference.
__device__ __noinline__ void split(float x, float2 &parts) {
    parts = {floorf(x), x - floorf(x)};
}

KERNEL out_parameter(float *data) {
    float2 parts;
    split(data[threadIdx.x], parts); // out_parameter
    data[threadIdx.x] = parts.x * parts.y;
}

__device__ __noinline__ int lookup(int seed, int index) {
    int table[8];
    for (int k = 0; k < 8; k++)
        table[k] = seed * k;
    table[seed & 7] = index;
    return table[index];
}

KERNEL fixed_frame(int *data, int index) {
    data[0] = lookup(data[1], index);
}

__device__ __noinline__ float square(float x) {
    return x * x;
}

__device__ __noinline__ float norm_of(float x, float y) {
    return square(x) + square(y);
}

KERNEL nested_calls(float *data, int rounds) {
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
        data[round] = norm_of(data[round], data[0]);
}

KERNEL toolkit_routine(double *data) {
    data[threadIdx.x] = lgamma(data[threadIdx.x]); // toolkit_routine
}
