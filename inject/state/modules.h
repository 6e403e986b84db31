/* The code that is loaded in each context. A cubin is read as it loads; held_cubins.h says what
 * becomes of its bytes. */
#pragma once

#include "collectors/attributes.h"
#include "collectors/cubin/cubin.h"

struct module {
    CUcontext context;
    uint32_t id;     /* CUPTI's, which names no handle. */
    CUmodule handle; /* NULL until it is known. */
    size_t bytes;
    uint64_t checksum;
    struct cubin *cubin; /* NULL, with a reason, if it could not be read. */
    const char *unread_reason;
    bool lines_taken;
    struct module *next;
};

/* From CUPTI's callback for a loaded module. */
void modules_load(CUcontext context, const CUpti_ModuleResourceData *data);

/* CUPTI's callback gives a module's code but not its handle. So call these around a call that may
 * load one and returns `handle`: if this thread loaded just one in between, it is that one. */
void modules_watch(void);
void modules_name_watched(CUmodule handle);

/* The rest need the root lock. */

/* Forgets one module, or with a NULL `data` all of the context's. */
void modules_unload(CUcontext context, const CUpti_ModuleResourceData *data);

/* The module that holds a kernel, or NULL, with a reason. `handle` may be NULL, and `registers`
 * UNKNOWN. */
struct module *modules_find(CUcontext context, CUmodule handle, const char *symbol, int registers,
                            const char **reason);

/* Whether the kernel's cubin is loaded in any context. */
bool modules_hold(const struct kernel_record *code);

/* Of all the context's cubins. */
size_t modules_loaded_bytes(CUcontext context);
