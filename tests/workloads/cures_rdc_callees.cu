#include "cures_rdc.cuh"

__device__ float far_sum(SIXTY_FOUR(DECLARE)) {
    return near_sum(SIXTY_FOUR(NAME));
}

__device__ float far_half(float x) {
    return near_half(x);
}

__device__ float far_hungry(const float *in, int i) {
    return near_hungry(in, i);
}
