#include "inject/replay/launch.h"

#include "inject/state/root.h"

bool launch_is_cooperative(const struct program_launch *launch) {
    const CUlaunchConfig *config = &launch->config;
    for (unsigned i = 0; config->attrs && i < config->numAttrs; i++)
        if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
            return config->attrs[i].value.cooperative;
    return false;
}

static bool ties_to_others(CUlaunchAttributeID id) {
    return id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ||
           id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT ||
           id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT ||
           id == CU_LAUNCH_ATTRIBUTE_DEVICE_UPDATABLE_KERNEL_NODE;
}

CUresult launch_again(const struct program_launch *launch, CUfunction function) {
    CUlaunchAttribute kept[MOST_LAUNCH_ATTRIBUTES];
    CUlaunchConfig config = launch->config;
    config.attrs = kept;
    config.numAttrs = 0;
    for (unsigned i = 0; launch->config.attrs && i < launch->config.numAttrs; i++) {
        if (config.numAttrs == MOST_LAUNCH_ATTRIBUTES)
            return CUDA_ERROR_INVALID_VALUE;
        if (!ties_to_others(launch->config.attrs[i].id))
            kept[config.numAttrs++] = launch->config.attrs[i];
    }
    return root_api()->cuLaunchKernelEx(&config, function, launch->parameters, launch->extra);
}

/* `offset` is that of the bytes among all the arguments, by which they are aligned. */
static bool add_words(struct argument_words *words, const void *bytes, size_t offset, size_t size) {
    enum { LOWEST_ADDRESS = 1 << 16, ADDRESS_BITS = 57 };
    CUdeviceptr word = 0;
    for (size_t at = -offset % sizeof word; at + sizeof word <= size; at += sizeof word) {
        memcpy(&word, (const char *)bytes + at, sizeof word);
        if (word >= LOWEST_ADDRESS && !(word >> ADDRESS_BITS) && !ARRAY_PUSH(words->all, word))
            return false;
    }
    return true;
}

/* In this form the program has packed the arguments itself. */
static bool list_packed(void **extra, struct argument_words *words, struct reason *why) {
    const void *buffer = NULL;
    const size_t *size = NULL;
    for (; (uintptr_t)*extra != CU_LAUNCH_PARAM_END_AS_INT; extra += 2) {
        if ((uintptr_t)*extra == CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT)
            buffer = extra[1];
        if ((uintptr_t)*extra == CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT)
            size = extra[1];
    }
    return !buffer || !size || add_words(words, buffer, 0, *size) || fail_memory(why);
}

bool launch_list_words(const struct program_launch *launch, CUfunction function,
                       struct argument_words *words, struct reason *why) {
    if (!launch->parameters)
        return !launch->extra || list_packed(launch->extra, words, why);
    for (size_t i = 0;; i++) {
        size_t offset = 0;
        size_t size = 0;
        CUresult result = root_api()->cuFuncGetParamInfo(function, i, &offset, &size);
        if (result != CUDA_SUCCESS) /* This is how the driver says that there is no more. */
            return result == CUDA_ERROR_INVALID_VALUE ||
                   fail(why, "cuFuncGetParamInfo failed with error %d", (int)result);
        if (!add_words(words, launch->parameters[i], offset, size))
            return fail_memory(why);
    }
}
