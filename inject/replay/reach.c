#include "inject/replay/reach.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "inject/replay/queue.h"

/* What the driver says of an address. */
struct pointer_facts {
    unsigned memory_type; /* 0 if it does not know the address. */
    int device;
    unsigned is_managed;
    CUdeviceptr on_host; /* For pinned memory, where the host has it. */
};

static bool ask_driver(CUdeviceptr address, struct pointer_facts *facts, struct reason *why) {
    CUpointer_attribute wanted[] = {
        CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
        CU_POINTER_ATTRIBUTE_IS_MANAGED, CU_POINTER_ATTRIBUTE_HOST_POINTER};
    void *answers[] = {&facts->memory_type, &facts->device, &facts->is_managed, &facts->on_host};
    *facts = (struct pointer_facts){0};
    return DRIVER_TRY(why, cuPointerGetAttributes, COUNT_OF(wanted), wanted, answers, address);
}

static bool is_in(const struct allocation_list *list, CUdeviceptr address) {
    FOR_EACH (allocation, list->all)
        if (allocation_holds(allocation, address))
            return true;
    return false;
}

/* Whether the host's part of the address space has anything there. */
static bool is_host_memory(CUdeviceptr address) {
    unsigned char is_resident = 0;
    CUdeviceptr page = address - address % (CUdeviceptr)sysconf(_SC_PAGESIZE);
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers. */
    return mincore((void *)page, 1, &is_resident) == 0;
}

static bool reads_pageable_memory(int device) {
    int is_able = 1;
    root_api()->cuDeviceGetAttribute(&is_able, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS, device);
    return is_able;
}

static bool add_mapped(struct reach *reach, const struct allocation *allocation, int device,
                       const struct pointer_facts *facts, struct reason *why) {
    CUmemLocation here = {.type = CU_MEM_LOCATION_TYPE_DEVICE, .id = device};
    unsigned long long access = 0;
    if (!DRIVER_TRY(why, cuMemGetAccess, &access, &here, allocation->address))
        return false;
    if (access != CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
        return true;
    if (facts->memory_type != CU_MEMORYTYPE_DEVICE || facts->device != device)
        return fail_as(why, REASON_SHARED_MEMORY);
    return ARRAY_PUSH(reach->on_device.all, *allocation) || fail_memory(why);
}

/* `pointees` are the arguments that point into pinned memory, as the host's addresses. */
static bool add_allocation(struct reach *reach, const struct context *context,
                           const struct allocation *allocation,
                           const struct argument_words *pointees, struct reason *why) {
    int device = context->device->attributes.record.device;
    struct pointer_facts facts;
    if (allocation->kind == ALLOCATION_OF_GRAPH)
        return fail_as(why, REASON_GRAPH_MEMORY);
    if (!ask_driver(allocation->address, &facts, why))
        return false;
    if (allocation->kind == ALLOCATION_MANAGED || facts.is_managed)
        return fail_as(why, REASON_MANAGED_MEMORY);
    if (allocation->kind == ALLOCATION_MAPPED)
        return add_mapped(reach, allocation, device, &facts, why);
    if (!facts.memory_type) /* It has gone with its module or its context. */
        return true;
    if (allocation->kind == ALLOCATION_PINNED) {
        bool is_argument = false;
        FOR_EACH (pointee, pointees->all)
            is_argument |= allocation_holds(allocation, *pointee);
        return pinned_add(&reach->pinned, allocation, is_argument, why);
    }
    bool is_ours = allocation->kind == ALLOCATION_POOLED ? facts.device == device
                                                         : allocation->context == context->handle;
    if (is_ours && facts.memory_type != CU_MEMORYTYPE_DEVICE) /* A pool of host memory. */
        return fail_as(why, REASON_SHARED_MEMORY);
    return !is_ours || ARRAY_PUSH(reach->on_device.all, *allocation) || fail_memory(why);
}

static bool list_pinned_pointees(const struct argument_words *arguments,
                                 struct argument_words *pointees, struct reason *why) {
    FOR_EACH (word, arguments->all) {
        struct pointer_facts facts;
        if (!ask_driver(*word, &facts, why))
            return false;
        if (facts.memory_type == CU_MEMORYTYPE_HOST &&
            !ARRAY_PUSH(pointees->all, facts.on_host ? facts.on_host : *word))
            return fail_memory(why);
    }
    return true;
}

static bool is_saved(const struct reach *reach, CUdeviceptr address,
                     const struct pointer_facts *facts) {
    if (facts->memory_type != CU_MEMORYTYPE_HOST)
        /* The end of an array is an argument too, and the driver may round its size up. */
        return is_in(&reach->on_device, address) || is_in(&reach->on_device, address - 1);
    FOR_EACH (buffer, reach->pinned.buffers)
        if ((facts->on_host ? facts->on_host : address) - (uintptr_t)buffer->live < buffer->bytes)
            return true;
    return false;
}

/* This catches memory that came from a call which is not followed. */
static bool check_argument(const struct reach *reach, int device, CUdeviceptr word,
                           struct reason *why) {
    struct pointer_facts facts;
    if (!ask_driver(word, &facts, why))
        return false;
    if (facts.memory_type)
        return is_saved(reach, word, &facts) || fail_as(why, REASON_UNKNOWN_MEMORY);
    return !reads_pageable_memory(device) || is_saved(reach, word, &facts) ||
           !is_host_memory(word) || fail_as(why, REASON_PAGEABLE_MEMORY);
}

bool reach_find(struct reach *reach, const struct context *context,
                const struct argument_words *arguments, const struct allocation_list *variables,
                struct reason *why) {
    struct allocation_list known = {0};
    struct argument_words pointees = {0};
    bool found = allocations_list(&known, why) && list_pinned_pointees(arguments, &pointees, why);
    FOR_EACH (word, arguments->all)
        found = found && (!is_in(variables, *word) || fail_as(why, REASON_VARIABLE_ARGUMENT));
    FOR_EACH (allocation, known.all)
        found = found && (is_in(variables, allocation->address) ||
                          add_allocation(reach, context, allocation, &pointees, why));
    FOR_EACH (variable, variables->all)
        found = found && (ARRAY_PUSH(reach->on_device.all, *variable) || fail_memory(why));
    FOR_EACH (word, arguments->all)
        found =
            found && check_argument(reach, context->device->attributes.record.device, *word, why);
    free(known.all.items);
    free(pointees.all.items);
    return found;
}

void reach_clear(struct reach *reach) {
    free(reach->on_device.all.items);
    pinned_clear(&reach->pinned);
}
