// Kernels for the editors of PTX, in integers so that tests/ptx/interpreter.py is exact. Each reads
// 256 words and writes one of 64 bits for each thread.
#include <cstdint>

#define KERNEL(name) extern "C" __global__ void name(const uint32_t *in, uint64_t *out, int n)
#define THREAD uint32_t i = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x
#define CALLED __device__ __noinline__

template <class T, int N>
__device__ __forceinline__ void fill(T (&a)[N], const uint32_t *in, int i) {
#pragma unroll
    for (int k = 0; k < N; k++)
        a[k] = T(in[(i * 5 + k) & 255] * 0x100000001b3ull);
}

template <class T, int N> __device__ __forceinline__ uint64_t fold(const T (&a)[N]) {
    uint64_t sum = 0;
#pragma unroll
    for (int k = 0; k < N; k++)
        sum = sum * 31 + a[k];
    return sum;
}

template <class T, int N>
__device__ __forceinline__ uint64_t stir(const uint32_t *in, int i, int n) {
    alignas(16) T a[N];
    fill(a, in, i);
#pragma unroll 1
    for (int t = 0; t < n; t++)
        a[in[(i + t) & 255] & (N - 1)] += t + 1;
    return fold(a);
}

#define ARRAY_OF(name, type, length)           \
    KERNEL(name) {                             \
        THREAD;                                \
        out[i] = stir<type, length>(in, i, n); \
    }

ARRAY_OF(bytes, uint8_t, 32)
ARRAY_OF(halves, int16_t, 16)
ARRAY_OF(words, uint32_t, 16)
ARRAY_OF(longs, uint64_t, 8)

KERNEL(three_arrays) {
    THREAD;
    out[i] = stir<uint8_t, 16>(in, i, n) ^ stir<uint64_t, 4>(in, i + 1, n) ^
             stir<uint32_t, 8>(in, i + 2, n);
}

// One pointer leads into the frame or into global memory, so its accesses are generic.
KERNEL(either_space) {
    THREAD;
    alignas(16) uint32_t a[16];
    fill(a, in, i);
    const uint4 *rows = (const uint4 *)(in[i] & 1 ? a : in);
    uint4 row = rows[(n + i) & 3];
    out[i] = row.x + 3ull * row.y + 5ull * row.z + 7ull * row.w;
}

KERNEL(beside_shared) {
    THREAD;
    __shared__ uint32_t tile[64];
    tile[i] = stir<uint32_t, 32>(in, i, n);
    __syncthreads();
    out[i] = tile[i ^ 1] + stir<uint32_t, 8>(in, i + 9, n);
}

CALLED uint32_t scramble(uint32_t x, int8_t shift) {
    if (x & 1)
        return x >> (shift & 7);
    return x * 0x9e3779b1 + shift;
}

CALLED uint32_t twice(uint32_t x) {
    return scramble(scramble(x, -3), x) + 1;
}

KERNEL(nested_calls) {
    THREAD;
    uint32_t x = in[i];
#pragma unroll 1
    for (int t = 0; t < n; t++)
        x += twice(x + t) ^ scramble(x, t);
    out[i] = x;
}

struct Mixed {
    int8_t a;
    uint8_t b;
    int16_t c;
    uint32_t d;
    int64_t e;
};

CALLED Mixed shuffled(Mixed m, bool flag, int16_t half) {
    return {int8_t(m.c), uint8_t(m.a + flag), int16_t(m.b * half), uint32_t(m.e), m.a + m.c - m.e};
}

// With an array, so that the frame is in memory.
KERNEL(mixed_widths) {
    THREAD;
    uint32_t x = in[i];
    Mixed m = shuffled({int8_t(x), uint8_t(x >> 8), int16_t(x >> 16), 7, -5}, x & 1, -3);
    out[i] = stir<uint32_t, 16>(in, i, n) + m.a + 3 * m.b + 5 * m.c + 7ull * m.d + m.e;
}

struct Row {
    uint32_t v[8];
};

// It writes to its own copy of the argument.
CALLED Row changed(Row row, uint32_t k) {
    row.v[k & 7] += k;
    return row;
}

KERNEL(by_value) {
    THREAD;
    Row row;
    fill(row.v, in, i);
    Row first = changed(row, in[i]), second = changed(row, in[i + 1]);
    out[i] = fold(row.v) + 3 * fold(first.v) + 5 * fold(second.v);
}

CALLED uint64_t with_array(const uint32_t *in, int i, int n) {
    return stir<uint32_t, 16>(in, i, n);
}

KERNEL(callee_array) {
    THREAD;
    out[i] = with_array(in, i, n) - with_array(in, i + 3, n + 1) * with_array(in, i + 7, n);
}

CALLED void bump(uint32_t *a, uint32_t k) {
    a[k & 7] += k;
}

KERNEL(by_pointer) {
    THREAD;
    uint32_t a[8];
    fill(a, in, i);
    bump(a, in[i]);
    out[i] = fold(a);
}

CALLED uint32_t ping(uint32_t k);
CALLED uint32_t pong(uint32_t k) {
    return k < 2 ? k : ping(k - 1) * 3 + ping(k - 2);
}
CALLED uint32_t ping(uint32_t k) {
    return k < 2 ? k + 1 : pong(k - 1) * 5 + pong(k - 2);
}
CALLED uint32_t starts_recursion(uint32_t x) {
    return ping(x & 3) + scramble(x, 2);
}

KERNEL(recursion) {
    THREAD;
    out[i] = starts_recursion(in[i]);
}
