// Kernels with one fault each, built as a whole program. They are inspected, and never run.
// A comment with a kernel's name marks the line that its advice must point at.
#include <alloca.h>
#include <cassert>
#include <cstdio>

#define KERNEL extern "C" __global__ void

// Keeps `Values` values live around a loop, whose every pass starts with `step`.
template <int Values, typename Step>
__device__ __forceinline__ void churn(float *data, int rounds, Step step) {
    float *mine = data + blockIdx.x * blockDim.x + threadIdx.x;
    float values[Values];
#pragma unroll
    for (int i = 0; i < Values; i++)
        values[i] = mine[i * 4096];
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
        const float added = step(round);
#pragma unroll
        for (int i = 0; i < Values; i++)
            values[i] = values[i] * values[(i + 5) % Values] + added;
    }
#pragma unroll
    for (int i = 0; i < Values; i++)
        mine[i * 4096] = values[i];
}

// Spills

__device__ __noinline__ float bump(float x) {
    return x * x + 1;
}

KERNEL __launch_bounds__(256, 4) limit_and_call(float *data, int rounds) {
    churn<80>(data, rounds, [=](int round) { return bump(data[round]); });
}

KERNEL __maxnreg__(40) held(float *data, int rounds) {
    churn<48>(data, rounds, [=](int round) { return data[round]; });
}

KERNEL __launch_bounds__(1024, 1) one_block(float *data, int rounds) {
    churn<70>(data, rounds, [=](int round) { return data[round]; });
}

KERNEL all_registers(float *data, int rounds) {
    churn<260>(data, rounds, [=](int round) { return data[round]; });
}

KERNEL __launch_bounds__(256, 4) callee_in_loop(float *data, int rounds) {
    churn<50>(data, rounds, [=](int i) { return pow((double)data[i], (double)data[i + 1]); });
}

KERNEL __launch_bounds__(256, 4) printf_in_loop(float *data, int rounds) {
    churn<50>(data, rounds, [=](int round) {
        if (data[round] < 0)
            printf("round %d is negative\n", round); // printf_in_loop
        return data[round];
    });
}

KERNEL __launch_bounds__(256, 4) limit_and_printf(float *data, int rounds) {
    churn<72>(data, rounds, [=](int round) {
        if (data[round] < 0)
            printf("round %d has %f\n", round, data[round]);
        return data[round];
    });
}

KERNEL __maxnreg__(48) shared_spills(float *data, int rounds) {
    asm volatile(".pragma \"enable_smem_spilling\";");
    churn<52>(data, rounds, [=](int round) { return data[round]; });
}

// Arrays and objects

__device__ __noinline__ void accumulate(float x, float &sum, float &squares) {
    sum += x;
    squares += x * x;
}

KERNEL address_taken(const float *in, float2 *out, int count) {
    float sum = 0, squares = 0;
    for (int i = 0; i < count; i++) {
        const float x = bump(in[i * blockDim.x + threadIdx.x]);
        accumulate(x, sum, squares); // address_taken
    }
    out[threadIdx.x] = {sum, squares};
}

__device__ __noinline__ void widen(float x, float2 *range) {
    *range = {fminf(range->x, x), fmaxf(range->y, x)};
}

__device__ __noinline__ void widen_twice(const float *in, float2 *range) {
    widen(in[0], range);
    widen(in[1], range);
}

KERNEL address_passed_on(const float *in, float2 *out) {
    float2 range = out[threadIdx.x];
    widen_twice(in + threadIdx.x, &range); // address_passed_on
    out[threadIdx.x] = range;
}

// With one caller, it is given no address, and finds the object from the stack pointer.
static __device__ __noinline__ void powers_of(float x, float *powers) {
    powers[0] = x * x;
    powers[1] = x * x * x;
}

KERNEL address_implied(float *data) {
    float powers[2];
    powers_of(data[threadIdx.x], powers); // address_implied
    data[threadIdx.x] = powers[0] * powers[1];
}

KERNEL one_index(float *data, int rounds, int probe) {
    float bins[40], picked = 0;
#pragma unroll
    for (int i = 0; i < 40; i++)
        bins[i] = data[threadIdx.x + i * 4096];
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < 40; i++)
            bins[i] = bins[i] * bins[i] + data[round];
    picked = bins[probe]; // one_index
    data[threadIdx.x] = picked;
}

KERNEL histogram(const int *in, int *out, int count) {
    int bins[24] = {};
#pragma unroll 1
    for (int i = 0; i < count; i++)
        bins[in[i]]++; // histogram
#pragma unroll
    for (int i = 0; i < 24; i++)
        out[i * 4096 + threadIdx.x] = bins[i];
}

KERNEL rolled_loop(float *data, int rounds) {
    float sums[32] = {};
#pragma unroll 1
    for (int round = 0; round < rounds; round++) {
#pragma unroll 2
        for (int i = 0; i < 32; i++)
            sums[i] += data[round * 32 + i]; // rolled_loop
    }
#pragma unroll
    for (int i = 0; i < 32; i++)
        data[threadIdx.x + i * 4096] = sums[i];
}

KERNEL stored_pointer(float *data, float **published) {
    float pair[2] = {data[0], data[1]};
    published[0] = pair;
    *published[threadIdx.x] += 1;
    data[threadIdx.x] = pair[0] * pair[1];
}

KERNEL grown_stack(float *data, int count) {
    float *items = (float *)alloca(count * sizeof(float));
    for (int i = 0; i < count; i++)
        items[i] = data[i] * data[i];
    data[threadIdx.x] = items[threadIdx.x % count];
}

// Parameters

struct Filter {
    float *in, *out;
    float weights[32];
    int count;

    __device__ __noinline__ void operator()(int i) const {
        float sum = 0;
        for (int k = 0; k < count; k++)
            sum += weights[k] * in[i + k];
        out[i] = sum;
    }
};

KERNEL private_functor(const __grid_constant__ Filter body) { // private_functor
    const Filter mine = body;
    mine(blockIdx.x * blockDim.x + threadIdx.x);
}

KERNEL plain_functor(const Filter filter) { // plain_functor
    filter(threadIdx.x);
}

static __device__ __noinline__ float weigh(const Filter &filter, int i) {
    return filter.weights[i] * filter.weights[i + 1];
}

KERNEL copy_implied(const __grid_constant__ Filter given) { // copy_implied
    const Filter own = given;
    given.out[threadIdx.x] = weigh(own, threadIdx.x);
}

KERNEL changed_parameter(Filter filter, int tap) {
    filter.weights[tap] += 1; // changed_parameter
    filter.out[threadIdx.x] = filter.weights[threadIdx.x % 32];
}

// Calls

struct Node {
    int left, right, parent, is_leaf;
    float value;
};

__device__ __noinline__ float nearer(const Node *tree, int node);

__device__ __noinline__ float distance(const Node *tree, int node) {
    return tree[node].is_leaf ? tree[node].value : nearer(tree, node) * tree[node].value;
}

__device__ __noinline__ float nearer(const Node *tree, int node) {
    return fminf(distance(tree, tree[node].left), distance(tree, tree[node].right));
}

// The same without recursion, by the links to parents.
__device__ __forceinline__ float distance_by_loop(const Node *tree, int root) {
    float nearest = INFINITY, scale = 1;
    for (int node = root, from = tree[root].parent; node != tree[root].parent;) {
        const Node here = tree[node];
        int next = here.parent;
        if (here.is_leaf)
            nearest = fminf(nearest, scale * here.value);
        else if (from == here.parent)
            scale *= here.value, next = here.left;
        else if (from == here.left)
            next = here.right;
        else
            scale /= here.value;
        from = node, node = next;
    }
    return nearest;
}

KERNEL mutual_recursion(const Node *tree, float *out) {
    out[threadIdx.x] = distance(tree, threadIdx.x);
}

KERNEL small_callee(float *data) {
    data[threadIdx.x] = bump(data[threadIdx.x]); // small_callee
}

KERNEL prints(int count) {
    printf("%d\n", count); // prints
}

// The math library

KERNEL helper_line(double *data, double *energy) {
    const double phase = data[threadIdx.x];
    const double height = sin(phase); // helper_line
    data[threadIdx.x] = height;
    energy[threadIdx.x] = height * height;
}

KERNEL sine_and_cosine(float2 *points, const float *angles) {
    const float2 p = points[threadIdx.x];
    const float c = cosf(angles[threadIdx.x]), s = sinf(angles[threadIdx.x]); // sine_and_cosine
    points[threadIdx.x] = {p.x * c - p.y * s, p.x * s + p.y * c};
}

// Between its two slow paths are an array and a conversion like theirs.
KERNEL sines_around_array(float *data, long *seeds) {
    const float angle = data[threadIdx.x];
    float sum = sinf(angle);
    if (seeds[0]) {
        float table[24];
        for (int i = 0; i < 24; i++)
            table[i] = data[i] * sum;
        sum = table[seeds[1]] * (float)(0.1 * (double)seeds[2]);
    }
    data[threadIdx.x] = sum * cosf(angle);
}
