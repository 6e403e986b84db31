/* The calls that give the program memory or take it back. Only a replay needs them. */
#include "inject/hooks/hook.h"
#include "inject/replay/allocations.h"
#include "inject/state/captures.h"

static void add(const struct call *call, enum allocation_kind kind, CUdeviceptr address,
                size_t bytes) {
    allocations_add((struct allocation){address, bytes, kind, call->data->context});
}

static void after_allocate(const struct call *call) {
    const cuMemAlloc_v2_params *arguments = call->arguments;
    if (call->succeeded)
        add(call, ALLOCATION_PLAIN, *arguments->dptr, arguments->bytesize);
}

static void after_allocate_pitched(const struct call *call) {
    const cuMemAllocPitch_v2_params *arguments = call->arguments;
    if (call->succeeded)
        add(call, ALLOCATION_PLAIN, *arguments->dptr, *arguments->pPitch * arguments->Height);
}

static void after_allocate_managed(const struct call *call) {
    const cuMemAllocManaged_params *arguments = call->arguments;
    if (call->succeeded)
        add(call, ALLOCATION_MANAGED, *arguments->dptr, arguments->bytesize);
}

static void add_from_pool(const struct call *call, CUstream stream) {
    const cuMemAllocAsync_params *arguments = call->arguments; /* Both forms start alike. */
    if (call->succeeded && arguments->bytesize)
        add(call,
            captures_include(call_stream(call, stream)) ? ALLOCATION_OF_GRAPH : ALLOCATION_POOLED,
            *arguments->dptr, arguments->bytesize);
}

static void after_allocate_async(const struct call *call) {
    add_from_pool(call, ((const cuMemAllocAsync_params *)call->arguments)->hStream);
}

static void after_allocate_from_pool(const struct call *call) {
    add_from_pool(call, ((const cuMemAllocFromPoolAsync_params *)call->arguments)->hStream);
}

static void after_add_allocation_node(const struct call *call) {
    const cuGraphAddMemAllocNode_params *arguments = call->arguments;
    if (call->succeeded)
        add(call, ALLOCATION_OF_GRAPH, arguments->nodeParams->dptr,
            arguments->nodeParams->bytesize);
}

static void after_map(const struct call *call) {
    const cuMemMap_params *arguments = call->arguments;
    if (call->succeeded)
        add(call, ALLOCATION_MAPPED, arguments->ptr, arguments->size);
}

static void after_allocate_pinned(const struct call *call) {
    const cuMemAllocHost_v2_params *arguments = call->arguments;
    if (call->succeeded && arguments->bytesize)
        add(call, ALLOCATION_PINNED, (uintptr_t)*arguments->pp, arguments->bytesize);
}

/* Reading a device's registers could change that device. */
static void after_register(const struct call *call) {
    const cuMemHostRegister_v2_params *arguments = call->arguments;
    if (call->succeeded && arguments->Flags & CU_MEMHOSTREGISTER_IOMEMORY)
        allocations_note_sharing();
    else if (call->succeeded)
        add(call, ALLOCATION_PINNED, (uintptr_t)arguments->p, arguments->bytesize);
}

/* With its address, a kernel of any module can write the variable. A caller need not ask for the
 * size, so the call is made to give it. */
static void before_get_variable(const struct call *call) {
    cuModuleGetGlobal_v2_params *arguments = (cuModuleGetGlobal_v2_params *)call->arguments;
    static _Thread_local size_t bytes;
    if (arguments->dptr && !arguments->bytes)
        arguments->bytes = &bytes;
}

static void after_get_variable(const struct call *call) {
    const cuModuleGetGlobal_v2_params *arguments = call->arguments;
    if (call->succeeded && arguments->dptr && arguments->bytes)
        add(call, ALLOCATION_VARIABLE, *arguments->dptr, *arguments->bytes);
}

static void before_free(const struct call *call) {
    *call->data->correlationData = allocations_mark();
}

/* Every form starts with the address. */
static void after_free(const struct call *call) {
    CUdeviceptr address = 0;
    memcpy(&address, call->arguments, sizeof address);
    if (call->succeeded)
        allocations_remove(address, *call->data->correlationData);
}

static void after_unmap(const struct call *call) {
    const cuMemUnmap_params *arguments = call->arguments;
    if (call->succeeded)
        allocations_remove_range(arguments->ptr, arguments->size, *call->data->correlationData);
}

static void after_share(const struct call *call) {
    if (call->succeeded)
        allocations_note_sharing();
}

static void after_set_access(const struct call *call) {
    if (((const cuMemSetAccess_params *)call->arguments)->count > 1)
        after_share(call);
}

const struct hook sharing_hook = {0, 0, NULL, after_share};

const struct hook memory_hooks[] = {
    {DRIVER_CALL(cuMemAlloc_v2), NULL, after_allocate},
    {DRIVER_CALL(cuMemAllocPitch_v2), NULL, after_allocate_pitched},
    {DRIVER_CALL(cuMemAllocManaged), NULL, after_allocate_managed},
    {DRIVER_CALL_ON_STREAM(cuMemAllocAsync), NULL, after_allocate_async},
    {DRIVER_CALL_ON_STREAM(cuMemAllocFromPoolAsync), NULL, after_allocate_from_pool},
    {DRIVER_CALL(cuGraphAddMemAllocNode), NULL, after_add_allocation_node},
    {DRIVER_CALL(cuMemMap), NULL, after_map},
    {DRIVER_CALL(cuMemAllocHost_v2), NULL, after_allocate_pinned},
    {DRIVER_CALL(cuMemHostAlloc), NULL, after_allocate_pinned},
    {DRIVER_CALL(cuMemHostRegister_v2), NULL, after_register},
    {DRIVER_CALL(cuModuleGetGlobal_v2), before_get_variable, after_get_variable},
    {DRIVER_CALL(cuLibraryGetGlobal), before_get_variable, after_get_variable},

    {DRIVER_CALL(cuMemFree_v2), before_free, after_free},
    {DRIVER_CALL_ON_STREAM(cuMemFreeAsync), before_free, after_free},
    {DRIVER_CALL(cuMemFreeHost), before_free, after_free},
    {DRIVER_CALL(cuMemHostUnregister), before_free, after_free},
    {DRIVER_CALL(cuMemUnmap), before_free, after_unmap},

    {DRIVER_CALL(cuMemSetAccess), NULL, after_set_access},
    {DRIVER_CALL(cuCtxEnablePeerAccess), NULL, after_share},
    {DRIVER_CALL(cuIpcGetMemHandle), NULL, after_share},
    {DRIVER_CALL(cuIpcOpenMemHandle), NULL, after_share},
    {DRIVER_CALL(cuIpcOpenMemHandle_v2), NULL, after_share},
    {DRIVER_CALL(cuMemExportToShareableHandle), NULL, after_share},
    {DRIVER_CALL(cuMemImportFromShareableHandle), NULL, after_share},
    {DRIVER_CALL(cuMemGetHandleForAddressRange), NULL, after_share},
    {DRIVER_CALL(cuMemPoolSetAccess), NULL, after_share},
    {DRIVER_CALL(cuMemPoolExportPointer), NULL, after_share},
    {DRIVER_CALL(cuMemPoolImportPointer), NULL, after_share},
    {DRIVER_CALL(cuMulticastAddDevice), NULL, after_share},
    {DRIVER_CALL(cuImportExternalMemory), NULL, after_share},
    {DRIVER_CALL(cuGraphicsResourceGetMappedPointer_v2), NULL, after_share},
    {0},
};
