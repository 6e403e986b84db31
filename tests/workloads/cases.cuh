// For a workload whose first argument names the function to run.
#pragma once

#include <chrono>
#include <cuda.h>

#include "common.cuh"

struct Case {
    const char *name;
    void (*run)();
};

// clang-format off
#define CASE(name) {#name, name}
// clang-format on

template <int N> int run_case(const Case (&cases)[N], int count, char **words) {
    for (auto &each : cases)
        if (count > 1 && !strcmp(words[1], each.name)) {
            each.run();
            return finish(each.name);
        }
    return 2;
}

// A function of the driver, without linking to it.
template <class Function> Function *driver(const char *name) {
    void *function = nullptr;
    CHECK(cudaGetDriverEntryPointByVersion(name, &function, 12060, cudaEnableDefault));
    return (Function *)function;
}
#define DRIVER(name) driver<decltype(name)>(#name)

inline double seconds() {
    return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch())
        .count();
}

__device__ __noinline__ unsigned long long now_ns() {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}
