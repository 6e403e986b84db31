#include "inject/state/handles.h"

#include <stdlib.h>

#include "base/hot_path.h"
#include "base/slot.h"
#include "inject/state/root.h"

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
    uint64_t generation; /* It holds until handles_forget moves on to the next. */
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

static struct cached_handle *cache_set(const struct thread_state *thread, struct key key) {
    size_t slot = slot_of((uintptr_t)key.handle ^ (uintptr_t)key.context << 7, CACHE_BITS);
    return thread->handle_cache ? &thread->handle_cache[slot * CACHE_WAYS] : NULL;
}

RARELY_CALLED static struct kernel *look_up(struct thread_state *thread, struct key key) {
    if (!thread->handle_cache)
        threads_allocate_handle_cache((CACHE_WAYS << CACHE_BITS) * sizeof *thread->handle_cache);
    struct cached_handle *set = cache_set(thread, key);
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

struct kernel *handles_get(struct thread_state *thread, CUcontext context, CUfunction handle) {
    struct key key = key_of(context, handle);
    const struct cached_handle *set = cache_set(thread, key);
    for (int way = 0; set && way < CACHE_WAYS; way++)
        if (set[way].key.handle == handle && set[way].key.context == context &&
            set[way].generation == generation)
            return set[way].kernel;
    return look_up(thread, key);
}

void handles_put(CUcontext context, CUfunction handle, struct kernel *kernel) {
    assert(root_is_locked());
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
    assert(root_is_locked());
    HASH_RELEASE(bindings, free);
    generation++;
}
