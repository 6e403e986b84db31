// Kernels with the zoo's names and parameters but other code, and names that look alike.
extern "C" __global__ void k_clean(const float *, float *out, int n) {
    float a[64];
    for (int k = 0; k < 64; k++)
        a[k] = out[k];
    for (int t = 0; t < n; t++)
        a[(t * 7 + threadIdx.x) & 63] += 1;
    out[0] = a[threadIdx.x & 63];
}

extern "C" __global__ void ncclDevKernel_AllReduce(float *out, int n) {
    float a[64];
    for (int k = 0; k < 64; k++)
        a[k] = out[k];
    for (int t = 0; t < n; t++)
        a[(t * 7 + threadIdx.x) & 63] += 2;
    out[0] = a[threadIdx.x & 63];
}

// Its load through `pointer` is generic.
extern "C" __global__ void k_generic(float *out, int n) {
    float a[4] = {out[0], out[1], out[2], out[3]};
    float *volatile pointer = n ? a : out;
    out[0] = pointer[n & 3];
}

namespace deep {
template <class T, int N> struct Tile {};
template <class Shape, class Layout> __global__ void gemm(float *out) {
    out[0] = sizeof(Shape);
}
template __global__ void gemm<Tile<Tile<float, 128>, 64>, Tile<int, 1>>(float *);
template __global__ void gemm<Tile<Tile<float, 128>, 32>, Tile<int, 1>>(float *);
} // namespace deep
