#include "collectors/attributes.h"

#include <cuda_occupancy.h>
#include <stdio.h>

bool attributes_of_device(const struct api *api, CUdevice device, struct device_attributes *out) {
    *out = (struct device_attributes){.record = {.device = device, .stack_limit_bytes = UNKNOWN}};
    struct device_record *record = &out->record;
    int major = 0;
    int minor = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &record->multiprocessors},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, &record->threads_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR,
         &record->registers_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR,
         &record->shared_bytes_per_multiprocessor},
        {CU_DEVICE_ATTRIBUTE_CLOCK_RATE, &record->clock_khz},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &record->memory_clock_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &record->memory_bus_bits},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &record->l2_bytes},
        {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &out->threads_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, &out->registers_per_block},
        {CU_DEVICE_ATTRIBUTE_WARP_SIZE, &out->warp_size},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, &out->shared_bytes_per_block},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &out->optin_shared_bytes_per_block},
        {CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK,
         &out->reserved_shared_bytes_per_block},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (api->cuDeviceGetAttribute(wanted[i].value, wanted[i].attribute, device) != CUDA_SUCCESS)
            return false;
    record->architecture = major * 10 + minor;

    CUuuid uuid;
    if (api->cuDeviceGetName(record->name, sizeof record->name, device) != CUDA_SUCCESS ||
        api->cuDeviceGetUuid(&uuid, device) != CUDA_SUCCESS)
        return false;
    size_t used = (size_t)snprintf(record->uuid, sizeof record->uuid, "GPU");
    for (int i = 0; i < (int)sizeof uuid.bytes; i++)
        used += (size_t)snprintf(record->uuid + used, sizeof record->uuid - used, "%s%02x",
                                 i == 0 || (i >= 4 && i <= 10 && i % 2 == 0) ? "-" : "",
                                 (unsigned char)uuid.bytes[i]);
    return true;
}

/* Not from the trace, which gives no kernel fewer than 16 registers, and any 0 bytes of stack. */
bool attributes_of_function(const struct api *api, CUfunction function,
                            struct function_attributes *out) {
    const struct {
        CUfunction_attribute attribute;
        int *value;
    } wanted[] = {
        {CU_FUNC_ATTRIBUTE_NUM_REGS, &out->registers},
        {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, &out->local_bytes},
        {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, &out->static_shared_bytes},
        {CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, &out->max_block_threads},
        {CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, &out->carveout},
    };
    for (size_t i = 0; i < COUNT_OF(wanted); i++)
        if (api->cuFuncGetAttribute(wanted[i].value, wanted[i].attribute, function) != CUDA_SUCCESS)
            return false;
    return true;
}

struct question {
    cudaOccDeviceProp device;
    cudaOccFuncAttributes function;
    cudaOccDeviceState state;
    int block_threads;
};

/* The result is all zero if there is none. */
static cudaOccResult ask(const struct question *question, int registers, int shared_bytes) {
    cudaOccFuncAttributes function = question->function;
    function.numRegs = registers;
    function.maxDynamicSharedSizeBytes = (size_t)shared_bytes;
    cudaOccResult result = {0};
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &question->device, &function,
                                                &question->state, question->block_threads,
                                                (size_t)shared_bytes) != CUDA_OCC_SUCCESS)
        return (cudaOccResult){0};
    return result;
}

static double percentage(const struct question *question, int blocks) {
    int warp = question->device.warpSize;
    int warps = (question->block_threads + warp - 1) / warp;
    return 100.0 * blocks * warps * warp / question->device.maxThreadsPerMultiprocessor;
}

/* Of several limits, the one that no tuning lifts comes first. */
static const char *limiter_of(const cudaOccResult *result) {
    static const struct {
        unsigned factor;
        const char *name;
    } limiters[] = {{OCC_LIMIT_WARPS, "warps"},
                    {OCC_LIMIT_BLOCKS, "blocks"},
                    {OCC_LIMIT_BARRIERS, "barriers"},
                    {OCC_LIMIT_REGISTERS | OCC_LIMIT_SHARED_MEMORY, "registers+shared_memory"},
                    {OCC_LIMIT_REGISTERS, "registers"},
                    {OCC_LIMIT_SHARED_MEMORY, "shared_memory"}};
    /* Where barriers alone are the limit, the calculator keeps the flag of the next limit too. */
    if (result->blockLimitBarriers == result->activeBlocksPerMultiprocessor &&
        result->blockLimitBarriers < result->blockLimitWarps &&
        result->blockLimitBarriers < result->blockLimitBlocks)
        return "barriers";
    for (size_t i = 0; i < COUNT_OF(limiters); i++)
        if ((result->limitingFactors & limiters[i].factor) == limiters[i].factor)
            return limiters[i].name;
    return "other";
}

/* The most registers and shared memory with which one more block fits. */
static void find_next_step(const struct question *question, int registers, int shared_bytes,
                           struct occupancy_record *out) {
    enum { FEWEST_REGISTERS = 16 };
    int blocks = out->blocks_per_multiprocessor;
    int fewer_registers = registers;
    while (fewer_registers > FEWEST_REGISTERS &&
           ask(question, fewer_registers, shared_bytes).blockLimitRegs <= blocks)
        fewer_registers--;
    int less_shared = 0;
    for (int too_much = shared_bytes + 1; too_much - less_shared > 1;) {
        int middle = less_shared + (too_much - less_shared) / 2;
        if (ask(question, fewer_registers, middle).blockLimitSharedMem > blocks)
            less_shared = middle;
        else
            too_much = middle;
    }
    int next_blocks = ask(question, fewer_registers, less_shared).activeBlocksPerMultiprocessor;
    if (next_blocks <= blocks)
        return;
    out->next = percentage(question, next_blocks);
    out->next_registers = fewer_registers < registers ? fewer_registers : UNKNOWN;
    out->next_shared_bytes = less_shared < shared_bytes ? less_shared : UNKNOWN;
}

static void list_register_steps(const struct question *question, int shared_bytes,
                                struct occupancy_record *out) {
    enum { FEWEST_STEP = 24, GRANULE = 8, MOST_REGISTERS = 255 };
    size_t used = 0;
    int blocks = ask(question, FEWEST_STEP, shared_bytes).activeBlocksPerMultiprocessor;
    for (int registers = FEWEST_STEP; blocks > 0 && used + 5 < sizeof out->register_steps;
         registers += GRANULE) {
        int next = registers + GRANULE < MOST_REGISTERS ? registers + GRANULE : MOST_REGISTERS;
        int next_blocks = registers > MOST_REGISTERS
                              ? 0
                              : ask(question, next, shared_bytes).activeBlocksPerMultiprocessor;
        if (next_blocks < blocks)
            used += (size_t)snprintf(out->register_steps + used, sizeof out->register_steps - used,
                                     "%s%d", used ? "," : "",
                                     registers < MOST_REGISTERS ? registers : MOST_REGISTERS);
        blocks = next_blocks;
    }
}

void attributes_occupancy(const struct device_attributes *device,
                          const struct function_attributes *function, int barriers,
                          const struct dimensions *dimensions, struct occupancy_record *out) {
    const struct device_record *record = &device->record;
    double threads = (double)dimensions->block[0] * dimensions->block[1] * dimensions->block[2];
    if (threads > device->threads_per_block ||
        dimensions->dynamic_shared_bytes > (uint32_t)record->shared_bytes_per_multiprocessor)
        return;
    /* Static shared memory is passed with the dynamic, so that the next step covers both. */
    int shared_bytes = function->static_shared_bytes + (int)dimensions->dynamic_shared_bytes;
    struct question question = {
        .device = {.computeMajor = record->architecture / 10,
                   .computeMinor = record->architecture % 10,
                   .maxThreadsPerBlock = device->threads_per_block,
                   .maxThreadsPerMultiprocessor = record->threads_per_multiprocessor,
                   .regsPerBlock = device->registers_per_block,
                   .regsPerMultiprocessor = record->registers_per_multiprocessor,
                   .warpSize = device->warp_size,
                   .sharedMemPerBlock = (size_t)device->shared_bytes_per_block,
                   .sharedMemPerMultiprocessor = (size_t)record->shared_bytes_per_multiprocessor,
                   .numSms = record->multiprocessors,
                   .sharedMemPerBlockOptin = (size_t)device->optin_shared_bytes_per_block,
                   .reservedSharedMemPerBlock = (size_t)device->reserved_shared_bytes_per_block},
        .function = {.maxThreadsPerBlock = function->max_block_threads,
                     .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
                     .numBlockBarriers = barriers == UNKNOWN ? 1 : barriers},
        .state = {.carveoutConfig = function->carveout},
        .block_threads = (int)threads,
    };
    cudaOccResult result = ask(&question, function->registers, shared_bytes);
    if (result.activeBlocksPerMultiprocessor <= 0)
        return;
    out->blocks_per_multiprocessor = result.activeBlocksPerMultiprocessor;
    out->theoretical = percentage(&question, result.activeBlocksPerMultiprocessor);
    out->limiter = limiter_of(&result);
    find_next_step(&question, function->registers, shared_bytes, out);
    question.function.maxThreadsPerBlock = device->threads_per_block;
    list_register_steps(&question, shared_bytes, out);
}
