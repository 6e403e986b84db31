/* Takes the calls of NVTX's payload extension that open or close a range. A program may open a
 * range with the core API and close it here, as NCCL does. */
#include "base/containers.h"
#include "inject/hooks/nvtx/ranges.h"
#include "inject/hooks/nvtx/schema.h"

static int push(const void *domain, const struct payload *payloads, size_t count) {
    struct nvtx_name name = {0};
    nvtx_schema_read_message(domain, payloads, count, &name);
    return nvtx_push(domain, name);
}

static uint64_t start(const void *domain, const struct payload *payloads, size_t count) {
    struct nvtx_name name = {0};
    nvtx_schema_read_message(domain, payloads, count, &name);
    return nvtx_start(name);
}

/* A name that is given as the range closes comes too late for its launches. */
static int pop(const void *domain, const struct payload *payloads, size_t count) {
    (void)payloads, (void)count;
    return nvtx_pop(domain);
}

static void end(const void *domain, uint64_t id, const struct payload *payloads, size_t count) {
    (void)domain, (void)payloads, (void)count;
    nvtx_end(id);
}

/* Each copy of each extension calls this. NVTX makes the slots that are left empty do nothing. */
__attribute__((visibility("default"))) int
InitializeInjectionNvtxExtension(const struct extension_module *module) {
    const struct {
        enum payload_slot slot;
        intptr_t function;
    } handlers[] = {
        {SLOT_SCHEMA_REGISTER, (intptr_t)nvtx_schema_register},
        {SLOT_RANGE_PUSH, (intptr_t)push},
        {SLOT_RANGE_POP, (intptr_t)pop},
        {SLOT_RANGE_START, (intptr_t)start},
        {SLOT_RANGE_END, (intptr_t)end},
    };
    if (module->id != PAYLOAD_MODULE_ID || module->compatibility >> 8 != PAYLOAD_MAJOR_VERSION ||
        !module->segment_count)
        return true;
    nvtx_prepare();
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (handlers[i].slot < module->segments->slot_count)
            module->segments->slots[handlers[i].slot] = handlers[i].function;
    return true;
}
