// Callees that cures_rdc.cu calls across files in each fault, and inlines in each cure.
#pragma once

#include "common.cuh"

#define EIGHT(DO, p) DO(p##0), DO(p##1), DO(p##2), DO(p##3), DO(p##4), DO(p##5), DO(p##6), DO(p##7)
#define SIXTY_FOUR(DO)                                                                  \
    EIGHT(DO, a), EIGHT(DO, b), EIGHT(DO, c), EIGHT(DO, d), EIGHT(DO, e), EIGHT(DO, f), \
        EIGHT(DO, g), EIGHT(DO, h)
#define DECLARE(name) float name
#define NAME(name) name

__device__ __forceinline__ float near_sum(SIXTY_FOUR(DECLARE)) {
    const float all[] = {SIXTY_FOUR(NAME)};
    float s = 0;
#pragma unroll
    for (float one : all)
        s = fmaf(s, 0.5f, one);
    return s;
}

__device__ __forceinline__ float near_half(float x) {
    return fmaf(x, 0.5f, 1);
}

__device__ __forceinline__ float near_hungry(const float *in, int i) {
    return mix<44>(in, i & 0xffff, 1 + (i < 0));
}

__device__ float far_sum(SIXTY_FOUR(DECLARE));
__device__ float far_half(float x);
__device__ float far_hungry(const float *in, int i);
