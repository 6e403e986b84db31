#include "inject/handles.h"

#include <stdlib.h>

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

/* Caches are on the heap: under LD_PRELOAD, thread-local data comes out of every thread's stack. */
static pthread_key_t cache_key;
static bool has_cache_key;

static struct key key_of(CUcontext context, CUfunction handle) {
    struct key key;
    memset(&key, 0, sizeof key); /* It is hashed as bytes. */
    key.context = context;
    key.handle = handle;
    return key;
}

static void free_cache(void *entries) {
    caller_get()->handles = NULL;
    free(entries);
}

static void make_cache_key(void) {
    has_cache_key = pthread_key_create(&cache_key, free_cache) == 0;
}

static struct cached_handle *cache_set(const struct caller *caller, struct key key) {
    uint64_t mixed = ((uintptr_t)key.handle ^ (uintptr_t)key.context << 7) * 0x9e3779b97f4a7c15U;
    return caller->handles ? &caller->handles[(mixed >> (64 - CACHE_BITS)) * CACHE_WAYS] : NULL;
}

OFF_USUAL_PATH static struct kernel *look_up(struct caller *caller, struct key key) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_cache_key);
    if (!caller->handles && has_cache_key &&
        (caller->handles = calloc(CACHE_WAYS << CACHE_BITS, sizeof *caller->handles)))
        pthread_setspecific(cache_key, caller->handles);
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
        if (USUALLY(set[way].key.handle == handle && set[way].key.context == context &&
                    set[way].generation == generation))
            return set[way].kernel;
    return look_up(caller, key);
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
