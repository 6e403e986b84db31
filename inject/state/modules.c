#include "inject/state/modules.h"

#include <stdlib.h>

#include "base/names.h"
#include "inject/state/cubin_reader.h"
#include "inject/state/held_cubins.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

static struct module *modules; /* The newest first. */

/* What this thread has loaded since modules_watch. */
static _Thread_local struct {
    int count;
    CUcontext context;
    uint32_t id;
} watched;

void modules_load(CUcontext context, const CUpti_ModuleResourceData *data) {
    struct bytes image = {(const uint8_t *)data->pCubin, data->pCubin ? data->cubinSize : 0};
    struct module *module = malloc(sizeof *module);
    if (!module)
        return;
    struct reason why;
    *module = (struct module){.context = context,
                              .id = data->moduleId,
                              .bytes = image.size,
                              .cubin = cubin_reader_read(image, &why)};
    module->checksum =
        module->cubin ? cubin_checksum(module->cubin) : names_checksum(image.data, image.size, 0);
    if (!module->cubin) {
        reason_format(&why, "its cubin could not be read: %s", why.text);
        module->unread_reason = notes_keep(&why)->sentence;
    }
    watched.count++;
    watched.context = context;
    watched.id = data->moduleId;
    root_lock();
    module->next = modules;
    modules = module;
    root_unlock();
}

void modules_watch(void) {
    watched.count = 0;
}

void modules_name_watched(CUmodule handle) {
    if (watched.count != 1)
        return;
    root_lock();
    for (struct module *module = modules; module; module = module->next)
        if (module->context == watched.context && module->id == watched.id)
            module->handle = handle;
    root_unlock();
}

void modules_unload(CUcontext context, const CUpti_ModuleResourceData *data) {
    assert(root_is_locked());
    for (struct module **link = &modules; *link;) {
        struct module *module = *link;
        if (module->context != context || (data && module->id != data->moduleId)) {
            link = &module->next;
            continue;
        }
        *link = module->next;
        if (module->cubin)
            held_cubins_unload(module->cubin);
        cubin_free(module->cubin);
        free(module);
    }
}

/* A library's module can load in a call that gives no handle for it. Then the kernel's name and
 * registers must settle which it is. */
static struct module *find_by_name(CUcontext context, CUmodule handle, const char *symbol,
                                   int registers, const char **reason) {
    struct module *found = NULL;
    uint64_t code = 0;
    int matches = 0;
    *reason = "CUPTI did not show its cubin";
    for (struct module *module = modules; module; module = module->next) {
        if (module->context != context || (handle && module->handle))
            continue;
        int position = module->cubin ? cubin_find_kernel(module->cubin, symbol) : UNKNOWN;
        if (!module->cubin)
            *reason = module->unread_reason;
        if (position == UNKNOWN ||
            (registers != UNKNOWN && registers != cubin_registers(module->cubin, position)))
            continue;
        if (found && code != cubin_code_checksum(module->cubin, position)) {
            *reason = "several loaded cubins hold a kernel of this name";
            return NULL;
        }
        found = module;
        code = cubin_code_checksum(module->cubin, position);
        matches++;
    }
    if (matches == 1 && handle)
        found->handle = handle;
    return found;
}

struct module *modules_find(CUcontext context, CUmodule handle, const char *symbol, int registers,
                            const char **reason) {
    assert(root_is_locked());
    for (struct module *module = modules; module && handle; module = module->next)
        if (module->context == context && module->handle == handle &&
            (!module->cubin || cubin_find_kernel(module->cubin, symbol) != UNKNOWN))
            return module;
    return find_by_name(context, handle, symbol, registers, reason);
}

bool modules_hold(const struct kernel_record *code) {
    assert(root_is_locked());
    const struct module *module = modules;
    while (module && names_cubin_key(module->checksum) != code->cubin_key)
        module = module->next;
    return module != NULL;
}

size_t modules_loaded_bytes(CUcontext context) {
    assert(root_is_locked());
    size_t bytes = 0;
    for (const struct module *module = modules; module; module = module->next)
        bytes += module->context == context ? module->bytes : 0;
    return bytes;
}
