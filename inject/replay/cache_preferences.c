#include "inject/replay/cache_preferences.h"

#include <stdlib.h>

#include "inject/state/root.h"

struct entry {
    const void *handle;
    CUfunc_cache preference;
    UT_hash_handle hh;
};

static struct entry *entries; /* Under the root lock. */

static struct entry *find(const void *handle) {
    struct entry *entry = NULL;
    HASH_FIND(hh, entries, &handle, sizeof handle, entry);
    return entry;
}

void cache_preferences_set(const void *handle, CUfunc_cache preference) {
    root_lock();
    struct entry *entry = find(handle);
    if (entry) {
        entry->preference = preference;
    } else if ((entry = malloc(sizeof *entry))) {
        *entry = (struct entry){.handle = handle, .preference = preference};
        HASH_ADD(hh, entries, handle, sizeof handle, entry);
        if (!HASH_ADDED(entry))
            free(entry);
    }
    root_unlock();
}

/* As in the driver, a function's own preference comes before its kernel's. */
CUfunc_cache cache_preferences_get(const void *handle, CUfunction function) {
    root_lock();
    const struct entry *entry = find(function);
    entry = entry ? entry : find(handle);
    CUfunc_cache preference = entry ? entry->preference : CU_FUNC_CACHE_PREFER_NONE;
    root_unlock();
    return preference;
}
