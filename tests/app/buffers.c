#include "tests/app/buffers.h"

#include <stdlib.h>

static bool is(const char *kind, const char *name) {
    return strncmp(kind, name, strlen(name)) == 0;
}

static CUresult map(struct buffer *buffer, bool is_accessible) {
    CUmemAccessDesc access = {{CU_MEM_LOCATION_TYPE_DEVICE, 0}, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    buffer->address = (uintptr_t)calloc(1, buffer->bytes);
    buffer->is_mapped = true;
    CUresult result = cuMemMap(buffer->address, buffer->bytes, 0, 0, 0);
    return result || !is_accessible ? result
                                    : cuMemSetAccess(buffer->address, buffer->bytes, &access, 1);
}

CUresult buffers_allocate(struct buffer *buffer, const char *kind, size_t bytes) {
    enum { ROW_BYTES = 100, PITCH_BYTES = 512 };
    size_t pitch = 0;
    *buffer = (struct buffer){.bytes = bytes};
    if (is(kind, "pitched"))
        return cuMemAllocPitch(&buffer->address, &pitch, ROW_BYTES, bytes / PITCH_BYTES, 4);
    if (is(kind, "async"))
        return cuMemAllocAsync(&buffer->address, bytes, NULL);
    if (is(kind, "mapped") || is(kind, "reserved"))
        return map(buffer, is(kind, "mapped"));
    if (is(kind, "pinned"))
        return cuMemAllocHost((void **)&buffer->address, bytes);
    if (is(kind, "managed"))
        return cuMemAllocManaged(&buffer->address, bytes, CU_MEM_ATTACH_GLOBAL);
    if (is(kind, "unseen") || is(kind, "pageable")) {
        buffer->address =
            is(kind, "unseen") ? standin_allocate_unseen(bytes) : (uintptr_t)calloc(1, bytes);
        return CUDA_SUCCESS;
    }
    CUresult result = cuMemAlloc(&buffer->address, bytes);
    return result || !is(kind, "exported")
               ? result
               : cuIpcGetMemHandle(&(CUipcMemHandle){{0}}, buffer->address);
}

CUresult buffers_free(struct buffer *buffer) {
    return buffer->is_mapped ? cuMemUnmap(buffer->address, buffer->bytes)
                             : cuMemFree(buffer->address);
}

uint64_t buffers_checksum(const struct buffer *buffer) {
    const uint8_t *bytes = memory_at(buffer->address);
    uint64_t sum = 0;
    for (size_t at = 0; at < buffer->bytes; at++)
        sum = sum * 31 + bytes[at];
    return sum;
}
