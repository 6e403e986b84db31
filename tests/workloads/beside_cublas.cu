// A kernel that spills, in a process that has a cuBLAS handle. Eager patching fails there.
#include <cublas_v2.h>

#include "common.cuh"

KERNEL __launch_bounds__(256, 8) k_spill(const float *in, float *out, int n) {
    THREAD;
    out[i] = mix<48>(in, i, n);
}

int main() {
    cublasHandle_t handle;
    if (cublasCreate(&handle) != CUBLAS_STATUS_SUCCESS)
        return 1;
    float *in = zeros(4 << 20), *out = zeros(4 << 20);
    RUN(k_spill, 2);
    return finish("beside_cublas");
}
