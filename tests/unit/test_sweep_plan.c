#include "tests/unit/unit.h"

#include <cuda_occupancy.h>

#include "tools/sweep/sweep_plan.h"

static bool can_launch(int compute_major, int block_threads, int registers) {
    cudaOccDeviceProp device = {.computeMajor = compute_major,
                                .maxThreadsPerBlock = 1024,
                                .maxThreadsPerMultiprocessor = 2048,
                                .regsPerBlock = 65536,
                                .regsPerMultiprocessor = 65536,
                                .warpSize = 32,
                                .sharedMemPerBlock = 49152,
                                .sharedMemPerMultiprocessor = 65536,
                                .numSms = 1};
    cudaOccFuncAttributes kernel = {.maxThreadsPerBlock = 1024, .numRegs = registers};
    cudaOccDeviceState state = {.carveoutConfig = SHAREDMEM_CARVEOUT_DEFAULT};
    cudaOccResult result = {0};
    assert_int_equal(cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                                             block_threads, 0),
                     CUDA_OCC_SUCCESS);
    return result.activeBlocksPerMultiprocessor > 0;
}

TEST(the_most_registers_are_those_of_the_occupancy_calculator) {
    for (int compute_major = 7; compute_major <= 10; compute_major++) {
        for (int threads = 1; threads <= 1024; threads++) {
            int most = sweep_plan_most_registers(threads);
            assert_true(most <= MOST_REGISTERS && can_launch(compute_major, threads, most));
            assert_true(most == MOST_REGISTERS || !can_launch(compute_major, threads, most + 1));
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_most_registers_are_those_of_the_occupancy_calculator)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
