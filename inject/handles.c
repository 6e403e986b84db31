#include "inject/handles.h"

#include <stdlib.h>

#include "base/slot.h"
#include "inject/root.h"

enum { CACHE_BITS = 10, CACHE_WAYS = 2 };

struct key {
    CUcontext context;
    CUfunction handle;
};

struct binding {
    struct key key;
    struct kernel *kernel;
    UT_hash_handle hh;
};

struct cached_handle {
    struct key key;
    struct kernel *kernel;
    uint64_t generation;
};

static struct binding *bindings;
static _Atomic uint64_t generation = 1;

static struct key key_of(CUcontext context, CUfunction handle) {
    struct key key;
    memset(&key, 0, sizeof key); /* It is hashed as bytes. */
    key.context = context;
    key.handle = handle;
    return key;
}

static struct cached_handle *cache_set(const struct caller *caller, struct key key) {
    size_t slot = slot_of((uintptr_t)key.handle ^ (uintptr_t)key.context << 7, CACHE_BITS);
    return caller->handles ? &caller->handles[slot * CACHE_WAYS] : NULL;
}

OFF_USUAL_PATH static struct kernel *look_up(struct caller *caller, struct key key) {
    if (!caller->handles)
        caller->handles =
            caller_allocate(caller, CACHE_WAYS << CACHE_BITS, sizeof *caller->handles);
    struct cached_handle *set = cache_set(caller, key);
    struct binding *binding = NULL;
    root_lock();
    HASH_FIND(hh, bindings, &key, sizeof key, binding);
    struct kernel *kernel = binding ? binding->kernel : NULL;
    if (kernel && set) {
        memmove(set + 1, set, (CACHE_WAYS - 1) * sizeof *set);
        *set = (struct cached_handle){key, kernel, generation};
    }
    root_unlock();
    return kernel;
}

struct kernel *handles_get(struct caller *caller, CUcontext context, CUfunction handle) {
    struct key key = key_of(context, handle);
    const struct cached_handle *set = cache_set(caller, key);
    for (int way = 0; set && way < CACHE_WAYS; way++)
        if (set[way].key.handle == handle && set[way].key.context == context &&
            set[way].generation == generation)
            return set[way].kernel;
    return look_up(caller, key);
}

uint64_t handles_generation(void) {
    return generation;
}

void handles_put(CUcontext context, CUfunction handle, struct kernel *kernel) {
    struct key key = key_of(context, handle);
    struct binding *binding = NULL;
    HASH_FIND(hh, bindings, &key, sizeof key, binding);
    if (binding || !(binding = malloc(sizeof *binding)))
        return;
    *binding = (struct binding){.key = key, .kernel = kernel};
    HASH_ADD(hh, bindings, key, sizeof key, binding);
    if (!HASH_ADDED(binding))
        free(binding);
}

void handles_forget(void) {
    HASH_RELEASE(bindings, free);
    generation++;
}
