/* What kernels write. One with arguments takes an address and a size, and changes that buffer in
 * place, so a launch too many shows in it. The library's own kernel compares, as its PTX does. */
#include <stdatomic.h>

#include "tests/standin/standin.h"

enum { PAGE_BYTES = 4096, STRIDE_BYTES = 1000 };

static uint64_t argument(void **values, int position) {
    return *(const uint64_t *)values[position];
}

static void compare_pages(void **values) {
    const uint8_t *first = memory_at(argument(values, 0));
    const uint8_t *second = memory_at(argument(values, 1));
    uint8_t *marks = memory_at(argument(values, 4));
    size_t bytes = argument(values, 3);
    memory_check_reach(argument(values, 0), bytes);
    memory_check_reach(argument(values, 1), bytes);
    for (size_t at = 0; at < bytes && !gpu_variable("STANDIN_BLIND"); at += PAGE_BYTES)
        marks[at / PAGE_BYTES] |=
            memcmp(first + at, second + at, bytes - at < PAGE_BYTES ? bytes - at : PAGE_BYTES) != 0;
}

static void change(uint8_t *buffer, size_t bytes, uint8_t term) {
    for (size_t at = 0; at < bytes; at += STRIDE_BYTES)
        buffer[at] = (uint8_t)(buffer[at] * 5 + term);
    buffer[bytes - 1]++;
}

enum oddity effects_oddity_of(const struct code *code) {
    const struct behaviour *behaviour = standin_behaviour(code->name);
    return code->registers == behaviour->odd_registers ? behaviour->oddity : ODDITY_NONE;
}

void effects_run(const struct CUfunc_st *function, void **values) {
    static atomic_uchar races;
    const struct behaviour *behaviour = standin_behaviour(function->code->name);
    enum oddity oddity = effects_oddity_of(function->code);
    if (strcmp(function->code->name, "spillscope_compare_pages") == 0) {
        compare_pages(values);
        return;
    }
    if (!values ||
        strcmp(function->code->name, "spillscope_doctor") == 0) /* Its argument is a number. */
        return;
    uint8_t *buffer = memory_at(argument(values, 0));
    size_t bytes = argument(values, 1);
    size_t variable_bytes = 0;
    uint8_t *variable =
        *behaviour->variable
            ? memory_at(memory_of_variable(function->module, behaviour->variable, &variable_bytes))
            : NULL;
    change(buffer, bytes, variable ? ++*variable * 2 + 1 : 1);
    if (behaviour->races)
        buffer[1] = ++races;
    if (oddity == ODDITY_WRONG)
        buffer[bytes - 1]++;
    if (behaviour->other_buffer && (behaviour->oddity != ODDITY_STRAYS || oddity == ODDITY_STRAYS))
        change(memory_at(behaviour->other_buffer), 1, 1);
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size) {
    *size = sizeof(uint64_t);
    *offset = index * *size;
    return function->is_kernel_handle ? CUDA_ERROR_INVALID_HANDLE
           : index < 2                ? CUDA_SUCCESS
                                      : CUDA_ERROR_INVALID_VALUE;
}
