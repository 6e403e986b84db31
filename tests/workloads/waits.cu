// Loops that can wait for the host or another launch (waits_*), and their lookalikes (runs_*).
// Only compiled, never run.
#include <cooperative_groups.h>
#include <cuda/atomic>
#include <cuda/barrier>
#include <cuda_fp16.h>

#include "common.cuh"

#define ARGUMENTS int *flag, int *out, int n
#define FLAG (*(volatile int *)flag)
#define LOAD(instruction)                                                                 \
    ({                                                                                    \
        int loaded;                                                                       \
        asm volatile(instruction ".b32 %0, [%1];" : "=r"(loaded) : "l"(flag) : "memory"); \
        loaded;                                                                           \
    })
#define SPIN(name, condition)        \
    KERNEL waits_##name(ARGUMENTS) { \
        while (condition) {          \
        }                            \
        *out = n;                    \
    }

using device_atomic = cuda::atomic_ref<int, cuda::thread_scope_device>;

__device__ __forceinline__ unsigned long long now_ns() {
    unsigned long long time;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time));
    return time;
}

__device__ __forceinline__ unsigned shared_address(const void *pointer) {
    return (unsigned)__cvta_generic_to_shared(pointer);
}

// Every way to read a flag.
SPIN(volatile, FLAG < n)
SPIN(volatile_byte, !*(volatile char *)flag)
SPIN(volatile_high_word, *(volatile long long *)flag >> 32 < n)
SPIN(volatile_float, *(volatile float *)flag * 3 < n)
SPIN(volatile_double, *(volatile double *)flag * 3 + 1 < n)
SPIN(volatile_half, __hlt(__ushort_as_half(*(volatile unsigned short *)flag), __int2half_rn(n)))
SPIN(divided, FLAG / n < 7)
SPIN(divided_long, *(volatile long long *)flag / n < 7)
SPIN(acquire, LOAD("ld.acquire.gpu") < n)
SPIN(relaxed_gpu, LOAD("ld.relaxed.gpu") < n)
SPIN(relaxed_system, LOAD("ld.relaxed.sys") < n)
SPIN(mmio, LOAD("ld.mmio.relaxed.sys.global") < n)
SPIN(uncached, (++*out, LOAD("ld.global.cv") < n)) // ptxas drops the loop if it is empty.
SPIN(atomic_load, device_atomic(*flag).load() < n)
SPIN(generic, *(volatile int *)((int **)out)[1] < n)
SPIN(fence_and_plain, (__threadfence(), *flag < n))
SPIN(fence_and_ldcg, (__threadfence(), __ldcg(flag) < n))
SPIN(swap_lock, atomicCAS(flag, 0, 1))
SPIN(swap_turn, atomicCAS(flag, n, n + 1) != n)
SPIN(exchange_lock, atomicExch(flag, 1))
SPIN(bit_lock, atomicOr(flag, 1) & 1)
SPIN(add_zero, atomicAdd(flag, 0) < n)
SPIN(add_lock, atomicAdd(flag, 1) != 0)
SPIN(add_unknown, atomicAdd(flag, n) < 7)
SPIN(or_zero, atomicOr(flag, 0) < n)
SPIN(maximum, atomicMax_system(flag, 0) < n)

// Every way for it to reach the branch.
SPIN(vote, __any_sync(~0u, FLAG < n))
SPIN(ballot, __popc(__ballot_sync(~0u, FLAG < n)) > 3)
SPIN(shuffle, __shfl_sync(~0u, threadIdx.x ? 0 : FLAG, 0) < n)
SPIN(match, __match_any_sync(~0u, FLAG) != ~0u)
SPIN(select, (FLAG ? n : threadIdx.x) > 4)
SPIN(barrier_vote, __syncthreads_or(threadIdx.x == 0 && FLAG < n))
SPIN(barrier_count, __syncthreads_count(FLAG < n) > 3)
SPIN(table, out[FLAG & 7] < n)
#if __CUDA_ARCH_LIST__ >= 800
SPIN(uniform, __reduce_add_sync(~0u, FLAG) * 3 + n < 100)
#endif

KERNEL waits_vector(ARGUMENTS) {
    int4 v;
    do
        asm volatile("ld.volatile.global.v4.b32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                     : "l"(flag));
    while (v.w != n);
    *out = v.x + v.y + v.z;
}

KERNEL waits_atomic_wait(ARGUMENTS) {
    device_atomic(*flag).wait(n);
}

KERNEL waits_sleep(ARGUMENTS) {
    for (int i = 0; i < n; i++)
        __nanosleep(1000000);
}

KERNEL waits_clock(ARGUMENTS) {
    for (unsigned start = clock(); (unsigned)clock() - start < n;) {
    }
}

KERNEL waits_clock64(ARGUMENTS) {
    for (long long start = clock64(); clock64() - start < n;) {
    }
}

KERNEL waits_timer(ARGUMENTS) {
    for (auto start = now_ns(); (now_ns() - start) >> 32 < n;) {
    }
}

KERNEL waits_with_a_limit(ARGUMENTS) {
    for (int i = 0; i < n && !FLAG; i++)
        out[i & 7]++;
}

KERNEL waits_by_return(ARGUMENTS) {
    for (;;) {
        if (FLAG)
            return;
        out[threadIdx.x]++;
    }
}

KERNEL waits_by_control(ARGUMENTS) {
    int done = 0;
    do {
        if (FLAG) {
            printf("seen\n");
            done++;
        }
        __syncwarp();
        out[done]++;
    } while (done < n);
}

KERNEL waits_by_switch(ARGUMENTS) {
    for (int state = 0; state < n; __syncwarp())
        switch (FLAG) {
        case 0:
            out[0] += 3;
            break;
        case 1:
            out[3] *= 5;
            break;
        case 2:
            out[7] ^= 9;
            state += 2;
            break;
        case 3:
            out[9] /= n;
            break;
        case 4:
            out[2] -= n;
            state++;
            break;
        case 5:
            out[4] <<= n;
            break;
        }
}

KERNEL waits_by_local_array(ARGUMENTS) {
    volatile int seen[8] = {};
    while (!seen[threadIdx.x & 7])
        seen[n & 7] = FLAG;
}

KERNEL waits_by_broadcast(ARGUMENTS) {
    __shared__ int stop;
    do {
        out[threadIdx.x]++;
        __syncthreads();
        if (threadIdx.x == 0)
            stop = FLAG;
        __syncthreads();
    } while (!stop);
}

KERNEL waits_by_global_broadcast(ARGUMENTS) {
    do {
        __syncthreads();
        if (threadIdx.x == 0 && FLAG)
            out[blockIdx.x] = 1;
        __syncthreads();
    } while (!out[n]);
}

KERNEL waits_in_outer_loop(ARGUMENTS) {
    while (!FLAG)
        for (int i = 0; i < n; i++)
            out[i]++;
}

KERNEL waits_in_inner_loop(ARGUMENTS) {
    for (int i = 0; i < n; i++) {
        while (FLAG < i) {
        }
        out[i]++;
    }
}

KERNEL waits_by_retry(ARGUMENTS) {
#pragma unroll 1
    for (int i = 0; i < n;)
        if (FLAG > i)
            out[i++] = n;
}

KERNEL waits_semaphore(ARGUMENTS) {
    while (atomicAdd(flag, -1) <= 0)
        atomicAdd(flag, 1);
}

KERNEL waits_for_a_place(ARGUMENTS) {
    while (atomicAdd(flag, 1) >= n) {
    }
}

KERNEL waits_for_a_turn(ARGUMENTS) {
    while (atomicAdd(flag, 1) < n)
        atomicSub(flag, 1);
}

KERNEL waits_for_a_growing_queue(ARGUMENTS) {
    for (int i; (i = atomicAdd(out, 1)) < FLAG;)
        out[i] *= 3;
}

KERNEL waits_by_repeated_updates(ARGUMENTS) {
    while (atomicAdd((__half *)flag, __half(0)) < __half(n)) {
    }
}

KERNEL waits_in_shared_memory(ARGUMENTS) {
    __shared__ volatile int seen, stop;
    if (threadIdx.x < 32) {
        while (!stop)
            seen = FLAG;
    } else {
        while (!seen) {
        }
        stop = 1;
    }
}

KERNEL waits_grid(ARGUMENTS) {
    cooperative_groups::this_grid().sync();
}

KERNEL waits_lock_that_rereads(ARGUMENTS) {
    for (int old = *flag, expected;;) {
        expected = old & ~1;
        old = atomicCAS(flag, expected, expected | 1);
        if (old == expected)
            break;
    }
}

KERNEL waits_update_until_free(ARGUMENTS) {
    for (int old = *flag, expected;;) {
        expected = old;
        old = atomicCAS(flag, expected, expected | 1);
        if (old == expected && !(old & 1))
            break;
    }
}

KERNEL waits_for_a_change(ARGUMENTS) {
    for (int old = *flag, expected;;) {
        expected = old;
        old = atomicCAS(flag, expected, expected);
        if (old != expected)
            break;
    }
}

KERNEL waits_lock_with_work(ARGUMENTS) {
    for (bool done = false; !done;)
        if (atomicCAS(flag, 0, 1) == 0) {
            out[0] += n;
            __threadfence();
            atomicExch(flag, 0);
            done = true;
        }
}

// Calls.
__device__ __noinline__ int peek(int *flag) {
    return FLAG;
}

__device__ __noinline__ int peek_deeper(int *flag) {
    return peek(flag) + 1;
}

__device__ __noinline__ void peek_into(int *flag, int *seen) {
    *seen = FLAG;
}

__device__ __noinline__ bool below(int a, int b) {
    return a < b;
}

__device__ __noinline__ int spin(int *flag) {
    while (!FLAG) {
    }
    return 1;
}

__device__ __noinline__ int spin_by_recursion(int *flag) {
    return FLAG ? 1 : spin_by_recursion(flag) * 3 + flag[1];
}

__device__ __noinline__ void nap() {
    __nanosleep(1000000);
}

__device__ __noinline__ long long peek_long(int *flag) {
    return FLAG;
}

__device__ __noinline__ long long idle_long(int *flag) {
    return 4;
}

__device__ __noinline__ float spin_float(int *flag) {
    return spin(flag);
}

__device__ __noinline__ float idle_float(int *flag) {
    return 4;
}

SPIN(load_in_callee, peek_deeper(flag) < n)
SPIN(test_in_callee, below(FLAG, n))
SPIN(load_by_pointer, (threadIdx.x & n ? peek_long : idle_long)(flag) < n)

__device__ __noinline__ void stop_if_set(int *flag) {
    if (FLAG)
        asm volatile("exit;");
}

KERNEL waits_exit_in_callee(ARGUMENTS) {
    while (*out != n)
        stop_if_set(flag);
}

KERNEL waits_result_in_memory(ARGUMENTS) {
    for (int seen = 0; !seen;)
        peek_into(flag, &seen);
}

KERNEL waits_loop_in_callee(ARGUMENTS) {
    *out = spin(flag);
}

KERNEL waits_loop_by_pointer(ARGUMENTS) {
    *out = (threadIdx.x & n ? spin_float : idle_float)(flag);
}

KERNEL waits_by_recursion(ARGUMENTS) {
    *out = spin_by_recursion(flag);
}

KERNEL waits_sleep_in_callee(ARGUMENTS) {
    for (int i = 0; i < n; i++)
        nap();
}

KERNEL __maxnreg__(24) waits_through_spills(ARGUMENTS) {
    for (int seen = 0; !seen;) {
        seen = FLAG;
        out[threadIdx.x] = mix<40>((float *)out, threadIdx.x, n);
    }
}

// No waits.
KERNEL runs_histogram(ARGUMENTS) {
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd(&flag[out[i] & 255], 1);
}

KERNEL runs_ranks(ARGUMENTS) {
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        out[atomicAdd(&flag[out[i] & 255], n)] = i;
}

KERNEL runs_first_visits(ARGUMENTS) {
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        if (atomicCAS(&flag[out[i]], -1, i) == -1)
            out[atomicAdd(flag, 1)] = i;
}

KERNEL runs_counted_volatile(ARGUMENTS) {
    int sum = 0;
    for (int i = 0; i < n; i++)
        sum += ((volatile int *)flag)[i];
    *out = sum;
}

KERNEL runs_counted_with_calls(ARGUMENTS) {
    for (int i = 0; i < n; i++)
        out[i] = peek(flag + i);
}

KERNEL __maxnreg__(24) runs_counted_with_spills(ARGUMENTS) {
    for (int i = 0; i < n; i++)
        out[i] = FLAG + mix<40>((float *)out, i, n);
}

KERNEL runs_count_read_once(ARGUMENTS) {
    for (int i = 0, count = FLAG; i < count; i++)
        out[i] += i;
}

KERNEL runs_search(ARGUMENTS) {
    while (flag[n] != 7)
        n = flag[n];
    *out = n;
}

KERNEL runs_volatile_local(ARGUMENTS) {
    volatile int table[8];
    for (table[n & 7] = 0; table[threadIdx.x & 7] < n;)
        table[n & 7] += 1;
}

KERNEL runs_timed(ARGUMENTS) {
    for (int i = 0; i < n; i++) {
        long long start = clock64();
        flag[i] *= 3;
        out[i] = clock64() - start;
    }
}

KERNEL runs_one_sleep(ARGUMENTS) {
    __nanosleep(100);
    for (int i = 0; i < n; i++)
        out[i]++;
}

KERNEL runs_last_block(ARGUMENTS) {
    __shared__ bool is_last;
    __threadfence();
    if (threadIdx.x == 0)
        is_last = atomicInc((unsigned *)flag, gridDim.x) == gridDim.x - 1;
    __syncthreads();
    for (int i = 1; is_last && i < n; i++)
        *out += ((volatile int *)out)[i];
}

KERNEL runs_shared_flag(ARGUMENTS) {
    __shared__ volatile int ready;
    if (threadIdx.x == 32)
        ready = n;
    while (ready != n)
        __nanosleep(20);
    *out = n;
}

KERNEL runs_shared_float_atomics(ARGUMENTS) {
    __shared__ float bins[64];
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd(&bins[out[i] & 63], 1.5f);
    __syncthreads();
    atomicAdd((float *)flag + threadIdx.x, bins[threadIdx.x]);
}

KERNEL runs_generic_float_atomics(ARGUMENTS) {
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd(((float **)flag)[i], 1.5f);
}

KERNEL runs_half_atomics(ARGUMENTS) {
    for (int i = threadIdx.x; i < n; i += blockDim.x)
        atomicAdd((__half *)flag + out[i], __int2half_rn(i));
}

KERNEL runs_float_maximum(ARGUMENTS) {
    int old = *flag, expected;
    do {
        expected = old;
        old = atomicCAS(flag, expected, __float_as_int(fmaxf(n, __int_as_float(expected))));
    } while (old != expected);
}

KERNEL runs_maximum_if_larger(ARGUMENTS) {
    for (int old = *flag, expected; __int_as_float(old) < n;) {
        expected = old;
        old = atomicCAS(flag, expected, __float_as_int(n));
        if (old == expected)
            break;
    }
}

KERNEL runs_double_product(ARGUMENTS) {
    auto *word = (unsigned long long *)flag;
    unsigned long long old = *word, expected;
    do {
        expected = old;
        old = atomicCAS(word, expected, __double_as_longlong(__longlong_as_double(expected) * n));
    } while (old != expected);
}

KERNEL runs_work_queue(ARGUMENTS) {
    for (int i; (i = atomicAdd(flag, 1)) < n;)
        out[i] *= 3;
}

KERNEL runs_long_work_queue(ARGUMENTS) {
    for (unsigned long long i; (i = atomicAdd((unsigned long long *)flag, 4)) < n;)
        out[i] *= 3;
}

KERNEL runs_block_work_queue(ARGUMENTS) {
    __shared__ int next;
    for (;;) {
        if (threadIdx.x == 0)
            next = atomicAdd(flag, 256);
        __syncthreads();
        if (next >= n)
            return;
        out[next + threadIdx.x] *= 3;
        __syncthreads();
    }
}

#if __CUDA_ARCH_LIST__ >= 800
KERNEL runs_block_barrier(ARGUMENTS) {
    extern __shared__ cuda::barrier<cuda::thread_scope_block> block_barrier[];
    for (int i = 0; i < n; i++) {
        out[i]++;
        block_barrier->arrive_and_wait();
    }
}

KERNEL runs_mbarrier(ARGUMENTS) {
    __shared__ unsigned long long barrier;
    unsigned long long state;
    asm volatile("mbarrier.arrive.shared.b64 %0, [%1];"
                 : "=l"(state)
                 : "r"(shared_address(&barrier)));
    for (int done = 0;; __nanosleep(20)) {
        asm volatile(
            "{ .reg .pred p; mbarrier.test_wait.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p; }"
            : "=r"(done)
            : "r"(shared_address(&barrier)), "l"(state));
        if (done)
            break;
    }
    *out = n;
}
#endif

#if __CUDA_ARCH_LIST__ >= 900
KERNEL runs_pipeline(ARGUMENTS) {
    __shared__ unsigned long long barriers[4];
    for (int i = 0; i < n; i++) {
        asm volatile(
            "{ .reg .pred p; again: mbarrier.try_wait.parity.shared.b64 p, [%0], %1, 10000;"
            "@!p bra again; }" ::"r"(shared_address(barriers + i % 4)),
            "r"(i / 4 & 1));
        out[i]++;
    }
}

KERNEL runs_dependent_launch(ARGUMENTS) {
    asm volatile("griddepcontrol.wait;" ::: "memory");
    for (int i = 0; i < n; i++)
        out[i]++;
}
#endif
