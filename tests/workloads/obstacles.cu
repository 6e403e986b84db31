// A kernel for each thing that keeps a kernel from being replayed, and some that only look so.
#include <cassert>

#include "common.cuh"

#define CALLED __device__ __noinline__

__device__ int counter, table[8], kept, pointed_at, returned[4];
__device__ int *pointer = &pointed_at;
__constant__ double weights[3];
__managed__ int managed;

CALLED void say(int n) {
    printf("%d\n", n);
}
CALLED int look_up(const int *from, int n) {
    return from[n];
}
CALLED void store(int **to, int *address) {
    *to = address;
}
CALLED int *element(int n) {
    return returned + n;
}

KERNEL plain(int *out, int n) {
    atomicAdd(&counter, 1);
    *out = look_up(table, n) + weights[n];
}
KERNEL prints(int n) {
    say(n);
}
KERNEL asserts(int n) {
    assert(n);
}
KERNEL allocates(void **out, int n) {
    *out = malloc(n);
}
KERNEL writes_surface(cudaSurfaceObject_t surface, int n) {
    surf1Dwrite(n, surface, 0);
}
KERNEL reads_texture(cudaTextureObject_t texture, int *out) {
    *out = tex1Dfetch<int>(texture, 0);
}
KERNEL uses_managed(int n) {
    managed = n;
}
KERNEL calls_pointer(void (*function)(int), int n) {
    function(n);
}
KERNEL stores_address(int **out) {
    store(out, &kept);
}
KERNEL swaps_address(unsigned long long *out, int n) {
    atomicExch(out, (unsigned long long)element(n));
}
KERNEL stores_function(void **out) {
    *out = (void *)look_up;
}
KERNEL follows_initialiser(int n) {
    *pointer = n;
}
// Their pointers may lead to the shipped module's copy of the variable.
KERNEL meets_stored(int *other) {
    kept += *other;
}
KERNEL meets_initialiser(int *other) {
    pointed_at += *other;
}

#ifdef __CUDACC_RDC__
extern __device__ int elsewhere;
extern __device__ int unknown(int);

KERNEL launches(int *out) {
    plain<<<1, 1>>>(out, 0);
}
KERNEL uses_external_variable(int *out) {
    *out = elsewhere;
}
KERNEL calls_external(int *out) {
    *out = unknown(*out);
}
#endif
