#include "inject/state/waiting.h"

#include "inject/state/root.h"

enum { SET_BITS = 64 };

static atomic_uint kernel_count;
static _Atomic int64_t charged_ns[SET_BITS];

bool waiting_has_any_kernel(void) {
    return kernel_count > 0;
}

uint64_t waiting_add_kernel(void) {
    return UINT64_C(2) << kernel_count++ % (SET_BITS - 1);
}

int64_t waiting_allowance_ns(uint64_t kernels) {
    int64_t most_ns = 0;
    for (; kernels; kernels &= kernels - 1) {
        int64_t ns = charged_ns[__builtin_ctzll(kernels)];
        most_ns = ns > most_ns ? ns : most_ns;
    }
    return most_ns < root.deadline_ns ? root.deadline_ns - most_ns : 0;
}

void waiting_charge(uint64_t kernels, int64_t ns) {
    for (; kernels; kernels &= kernels - 1)
        charged_ns[__builtin_ctzll(kernels)] += ns;
}
