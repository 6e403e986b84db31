/* The driver's memory. A device address is one of the host's heap, so the sanitizers see any
 * overrun. Copies happen at once, and abort on memory that the GPU could not reach. */
#include <stdio.h>
#include <stdlib.h>

#include "collectors/cubin/file/elf_file.h"
#include "tests/standin/standin.h"

enum { USUAL_GPU_MB = 4096 };

struct region {
    uint8_t *start;
    size_t bytes;
    CUmemorytype type;
    bool is_managed, is_unreachable;
    int device;
    const struct CUmod_st *module; /* With `name`, for a variable. */
    char name[64];
};

static ARRAY(struct region) regions;
static size_t used_bytes;

void *memory_at(CUdeviceptr address) {
    return (void *)address; /* NOLINT(performance-no-int-to-ptr): see above. */
}

static size_t total_bytes(void) {
    return (size_t)(gpu_variable("STANDIN_GPU_MB") ? gpu_variable("STANDIN_GPU_MB") : USUAL_GPU_MB)
           << 20;
}

/* Needs the lock. */
static struct region *region_of(CUdeviceptr address) {
    FOR_EACH (region, regions)
        if (address - (uintptr_t)region->start < region->bytes)
            return region;
    return NULL;
}

static CUresult add(struct region region, CUdeviceptr *address) {
    gpu_lock();
    bool fits = region.type == CU_MEMORYTYPE_HOST || used_bytes + region.bytes <= total_bytes();
    if (fits) {
        region.start = region.start ? region.start : gpu_need(calloc(1, region.bytes));
        region.device = driver_context()->device;
        used_bytes += region.type == CU_MEMORYTYPE_DEVICE ? region.bytes : 0;
        *address = (uintptr_t)region.start;
        if (!ARRAY_PUSH(regions, region))
            abort();
    }
    gpu_unlock();
    return fits ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

static CUresult add_on_device(size_t bytes, CUdeviceptr *address) {
    return add((struct region){.bytes = bytes, .type = CU_MEMORYTYPE_DEVICE}, address);
}

static CUresult release(CUdeviceptr address) {
    gpu_lock();
    struct region *region = region_of(address);
    if (!region || region->start != memory_at(address))
        abort();
    used_bytes -= region->type == CU_MEMORYTYPE_DEVICE ? region->bytes : 0;
    free(region->start);
    *region = regions.items[--regions.count];
    gpu_unlock();
    return CUDA_SUCCESS;
}

void memory_check_reach(CUdeviceptr address, size_t bytes) {
    gpu_lock();
    const struct region *region = region_of(address);
    if (!region || region->is_unreachable || region != region_of(address + bytes - 1))
        abort();
    gpu_unlock();
}

size_t standin_used_bytes(void) {
    gpu_lock();
    size_t bytes = used_bytes;
    gpu_unlock();
    return bytes;
}

CUdeviceptr standin_allocate_unseen(size_t bytes) {
    CUdeviceptr address = 0;
    add_on_device(bytes, &address);
    return address;
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
    DRIVER_CALL(cuMemAlloc_v2, address, bytes);
    return callbacks_exit(&call, add_on_device(bytes, address));
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned element_bytes) {
    DRIVER_CALL(cuMemAllocPitch_v2, address, pitch, width, height, element_bytes);
    *pitch = (width + 511) / 512 * 512;
    return callbacks_exit(&call, add_on_device(*pitch * height, address));
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
    DRIVER_CALL(cuMemAllocAsync, address, bytes, stream);
    return callbacks_exit(&call, add_on_device(bytes, address));
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
    DRIVER_CALL(cuMemAllocManaged, address, bytes, flags);
    struct region region = {.bytes = bytes, .type = CU_MEMORYTYPE_DEVICE, .is_managed = true};
    return callbacks_exit(&call, add(region, address));
}

CUresult cuMemAllocHost(void **pointer, size_t bytes) {
    DRIVER_CALL(cuMemAllocHost_v2, pointer, bytes);
    CUdeviceptr address = 0;
    add((struct region){.bytes = bytes, .type = CU_MEMORYTYPE_HOST}, &address);
    *pointer = memory_at(address);
    return callbacks_exit(&call, CUDA_SUCCESS);
}

/* `address` must come from calloc. */
CUresult cuMemMap(CUdeviceptr address, size_t bytes, size_t offset,
                  CUmemGenericAllocationHandle handle, unsigned long long flags) {
    DRIVER_CALL(cuMemMap, address, bytes, offset, handle, flags);
    struct region region = {memory_at(address), bytes, CU_MEMORYTYPE_DEVICE,
                            .is_unreachable = true};
    return callbacks_exit(&call, add(region, &address));
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t bytes, const CUmemAccessDesc *access,
                        size_t count) {
    DRIVER_CALL(cuMemSetAccess, address, bytes, access, count);
    gpu_lock();
    region_of(address)->is_unreachable = false;
    gpu_unlock();
    return callbacks_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemGetAccess(unsigned long long *flags, const CUmemLocation *location,
                        CUdeviceptr address) {
    gpu_lock();
    const struct region *region = region_of(address);
    *flags = region && !region->is_unreachable && region->device == location->id
                 ? CU_MEM_ACCESS_FLAGS_PROT_READWRITE
                 : CU_MEM_ACCESS_FLAGS_PROT_NONE;
    gpu_unlock();
    return region ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t bytes) {
    DRIVER_CALL(cuMemUnmap, address, bytes);
    return callbacks_exit(&call, release(address));
}

CUresult cuMemFree(CUdeviceptr address) {
    DRIVER_CALL(cuMemFree_v2, address);
    return callbacks_exit(&call, release(address));
}

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr address) {
    DRIVER_CALL(cuIpcGetMemHandle, handle, address);
    return callbacks_exit(&call, CUDA_SUCCESS);
}

CUresult cuMemGetInfo(size_t *free_bytes, size_t *all_bytes) {
    *all_bytes = total_bytes();
    *free_bytes = *all_bytes - standin_used_bytes();
    return CUDA_SUCCESS;
}

/* It answers with zeros for an address that it does not know. */
CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *wanted, void **answers,
                                CUdeviceptr address) {
    gpu_lock();
    struct region region = region_of(address) ? *region_of(address) : (struct region){0};
    gpu_unlock();
    for (unsigned i = 0; i < count; i++) {
        if (wanted[i] == CU_POINTER_ATTRIBUTE_HOST_POINTER)
            *(CUdeviceptr *)answers[i] = region.type == CU_MEMORYTYPE_HOST ? address : 0;
        else
            *(unsigned *)answers[i] = wanted[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE ? region.type
                                      : wanted[i] == CU_POINTER_ATTRIBUTE_IS_MANAGED
                                          ? region.is_managed
                                          : (unsigned)region.device;
    }
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
    (void)stream;
    memory_check_reach(to, bytes);
    memory_check_reach(from, bytes);
    memcpy(memory_at(to), memory_at(from), bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t bytes, CUstream stream) {
    (void)stream;
    memory_check_reach(from, bytes);
    memcpy(to, memory_at(from), bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t bytes, CUstream stream) {
    (void)stream;
    gpu_log("a copy from the host");
    memory_check_reach(to, bytes);
    memcpy(memory_at(to), from, bytes);
    return CUDA_SUCCESS;
}

CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
    (void)stream;
    memory_check_reach(address, bytes);
    memset(memory_at(address), value, bytes);
    return CUDA_SUCCESS;
}

static size_t size_of_variable(const struct CUmod_st *module, const char *name) {
    struct elf_file elf;
    if (!elf_file_open(&elf, (struct bytes){module->image, module->image_bytes},
                       &(struct reason){0}))
        abort();
    for (uint32_t i = 0; i < elf.symbol_count; i++)
        if (strcmp(elf_file_symbol(&elf, i).name, name) == 0)
            return elf_file_symbol(&elf, i).entry.st_size;
    return 0;
}

CUdeviceptr memory_of_variable(const struct CUmod_st *module, const char *name, size_t *bytes) {
    CUdeviceptr address = 0;
    struct region fresh = {.bytes = *bytes = size_of_variable(module, name),
                           .type = CU_MEMORYTYPE_DEVICE,
                           .module = module};
    snprintf(fresh.name, sizeof fresh.name, "%s", name);
    gpu_lock();
    FOR_EACH (region, regions)
        if (region->module == module && strcmp(region->name, fresh.name) == 0)
            address = (uintptr_t)region->start;
    if (!address && fresh.bytes)
        add(fresh, &address);
    gpu_unlock();
    return address;
}

CUresult cuModuleGetGlobal(CUdeviceptr *address, size_t *bytes, CUmodule module, const char *name) {
    DRIVER_CALL(cuModuleGetGlobal_v2, address, bytes, module, name);
    size_t size = 0;
    *address = gpu_variable("STANDIN_NAMELESS") ? 0 : memory_of_variable(module, name, &size);
    if (arguments.bytes)
        *arguments.bytes = size;
    return callbacks_exit(&call, *address ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND);
}

void memory_end_module(const struct CUmod_st *module) {
    gpu_lock();
    for (size_t i = regions.count; i-- > 0;)
        if (regions.items[i].module == module)
            release((uintptr_t)regions.items[i].start);
    gpu_unlock();
}
