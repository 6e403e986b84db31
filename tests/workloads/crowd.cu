// More shapes than the budget can measure, and after them the kernel that has most of the time.
#include "common.cuh"

template <int N> __global__ void __launch_bounds__(256, 8) minor(const float *in, float *out) {
    out[threadIdx.x] = mix<40>(in, threadIdx.x, N);
}

KERNEL __launch_bounds__(256, 8) k_major(const float *in, float *out, int n) {
    THREAD;
    out[i] = mix<48>(in, i, n);
}

template <int N> static void launch_minor(const float *in, float *out) {
    for (int launch = 0; launch < 4 * 16; launch++)
        minor<N><<<1 + launch / 4, 32>>>(in, out);
    if constexpr (N > 1)
        launch_minor<N - 1>(in, out);
}

int main() {
    float *in = zeros(4 << 20), *out = zeros(4 << 20);
    launch_minor<32>(in, out);
    for (int launch = 0; launch < 100; launch++)
        k_major<<<BLOCKS, THREADS>>>(in, out, 8);
    return finish("crowd");
}
