#include "tests/unit/unit.h"

#include <cuda_occupancy.h>
#include <limits.h>

#include "collectors/attributes.h"
#include "collectors/cubin/occupancy.h"

/* What the driver reports, and so what the calculator has to be told. */
static const struct gpu {
    int architecture, threads, shared_kib;
} gpus[] = {{70, 2048, 96},   {72, 2048, 96},   {75, 1024, 64},   {80, 2048, 164},
            {86, 1536, 100},  {87, 1536, 164},  {88, 1536, 100},  {89, 1536, 100},
            {90, 2048, 228},
#if __CUDA_OCC_MAJOR__ * 10 + __CUDA_OCC_MINOR__ >= 121
            {100, 2048, 228}, {101, 1536, 228}, {103, 2048, 228}, {110, 1536, 228},
            {120, 1536, 100}, {121, 1536, 100}
#endif
};

static int reserved_bytes(struct gpu gpu) {
    return gpu.architecture >= 80 ? 1024 : 0;
}

static cudaOccResult ask_calculator(struct gpu gpu, struct block_needs needs) {
    size_t shared_bytes = (size_t)gpu.shared_kib * 1024;
    cudaOccDeviceProp device = {.computeMajor = gpu.architecture / 10,
                                .computeMinor = gpu.architecture % 10,
                                .maxThreadsPerBlock = 1024,
                                .maxThreadsPerMultiprocessor = gpu.threads,
                                .regsPerBlock = 65536,
                                .regsPerMultiprocessor = 65536,
                                .warpSize = 32,
                                .sharedMemPerBlock = 49152,
                                .sharedMemPerMultiprocessor = shared_bytes,
                                .numSms = 1,
                                .sharedMemPerBlockOptin = shared_bytes - reserved_bytes(gpu),
                                .reservedSharedMemPerBlock = reserved_bytes(gpu)};
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024,
                                    .numRegs = needs.registers,
                                    .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                                    .maxDynamicSharedSizeBytes = needs.shared_bytes,
                                    .numBlockBarriers = needs.barriers};
    cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result = {0};
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                                             needs.threads, needs.shared_bytes),
                     CUDA_OCC_SUCCESS);
    return result;
}

static void expect_same_blocks(struct gpu gpu, struct block_needs needs) {
    struct occupancy_record ours;
    assert_true(occupancy_calculate(needs, &ours));
    cudaOccResult theirs = ask_calculator(gpu, needs);
    int blocks = theirs.activeBlocksPerMultiprocessor;
    assert_int_equal(ours.blocks_per_multiprocessor, blocks);
    assert_true(strcmp(ours.limiter, "warps") != 0 || theirs.blockLimitWarps == blocks);
    assert_true(strcmp(ours.limiter, "blocks") != 0 || theirs.blockLimitBlocks == blocks);
    assert_true(strcmp(ours.limiter, "barriers") != 0 || theirs.blockLimitBarriers == blocks);
    assert_true(!strstr(ours.limiter, "registers") || theirs.blockLimitRegs == blocks);
    assert_true(!strstr(ours.limiter, "shared_memory") || theirs.blockLimitSharedMem == blocks);
}

TEST(every_count_of_registers_and_warps) {
    for (const struct gpu *gpu = gpus; gpu < gpus + COUNT_OF(gpus); gpu++)
        for (int registers = 0; registers <= 255; registers++)
            for (int threads = 32; threads <= 1056; threads += 32)
                expect_same_blocks(
                    *gpu, (struct block_needs){gpu->architecture, threads, registers, 0, 1});
}

TEST(both_sides_of_every_granule_of_shared_memory) {
    for (const struct gpu *gpu = gpus; gpu < gpus + COUNT_OF(gpus); gpu++)
        for (int bytes = 0; bytes <= 230 << 10; bytes += bytes % 128 ? 127 : 1)
            expect_same_blocks(*gpu, (struct block_needs){gpu->architecture, 32, 16, bytes, 0});
}

static struct block_needs random_needs(struct gpu gpu, uint64_t *seed) {
    struct block_needs needs = {.architecture = gpu.architecture};
    needs.threads = 1 + (int)(unit_random(seed) % 1024 >> unit_random(seed) % 4);
    needs.registers = 1 + (int)(unit_random(seed) % 255 >> unit_random(seed) % 3);
    needs.shared_bytes = (int)(unit_random(seed) % 240000 >> unit_random(seed) % 10);
    return needs;
}

TEST(all_limits_at_once) {
    uint64_t seed = 1;
    for (const struct gpu *gpu = gpus; gpu < gpus + COUNT_OF(gpus); gpu++)
        for (int i = 0; i < 3000; i++) {
            struct block_needs needs = random_needs(*gpu, &seed);
            needs.barriers = i % 17;
            expect_same_blocks(*gpu, needs);
        }
}

TEST(the_limiter_and_the_next_step_are_those_of_a_recording) {
    uint64_t seed = 2;
    int steps = 0;
    for (const struct gpu *gpu = gpus; gpu < gpus + COUNT_OF(gpus); gpu++)
        for (int i = 0; i < 1000; i++) {
            struct block_needs needs = random_needs(*gpu, &seed);
            struct device_attributes device = {
                .record = {.architecture = gpu->architecture,
                           .multiprocessors = 1,
                           .threads_per_multiprocessor = gpu->threads,
                           .registers_per_multiprocessor = 65536,
                           .shared_bytes_per_multiprocessor = gpu->shared_kib * 1024},
                .threads_per_block = 1024,
                .registers_per_block = 65536,
                .warp_size = 32,
                .shared_bytes_per_block = 49152,
                .optin_shared_bytes_per_block = gpu->shared_kib * 1024 - reserved_bytes(*gpu),
                .reserved_shared_bytes_per_block = reserved_bytes(*gpu)};
            struct function_attributes function = {needs.registers, 0, needs.shared_bytes, 1024,
                                                   -1};
            struct occupancy_record recorded = shape_record_empty(0, 0).occupancy;
            struct occupancy_record ours;
            needs.barriers = i % 2;
            attributes_occupancy(&device, &function, needs.barriers,
                                 &(struct dimensions){.block = {needs.threads, 1, 1}}, &recorded);
            assert_true(occupancy_calculate(needs, &ours));
            assert_int_equal(ours.blocks_per_multiprocessor == 0, recorded.limiter == NULL);
            if (!recorded.limiter)
                continue;
            assert_string_equal(ours.limiter, recorded.limiter);
            assert_true(ours.theoretical == recorded.theoretical && ours.next == recorded.next);
            assert_int_equal(ours.next_registers, recorded.next_registers);
            assert_int_equal(ours.next_shared_bytes, recorded.next_shared_bytes);
            steps += ours.next > 0;
        }
    assert_true(steps > 1000);
}

TEST(what_is_not_known_gives_no_figure) {
    struct occupancy_record out;
    assert_false(occupancy_calculate((struct block_needs){91, 32, 32, 0, 0}, &out));
    assert_false(occupancy_calculate((struct block_needs){90, 0, 32, 0, 0}, &out));
    assert_false(occupancy_calculate((struct block_needs){90, 32, UNKNOWN, 0, 0}, &out));
    assert_true(
        occupancy_calculate((struct block_needs){90, INT_MAX, INT_MAX, INT_MAX, INT_MAX}, &out));
    assert_int_equal(out.blocks_per_multiprocessor, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_count_of_registers_and_warps),
        cmocka_unit_test(both_sides_of_every_granule_of_shared_memory),
        cmocka_unit_test(all_limits_at_once),
        cmocka_unit_test(the_limiter_and_the_next_step_are_those_of_a_recording),
        cmocka_unit_test(what_is_not_known_gives_no_figure)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
