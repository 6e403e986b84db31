#include "inject/graph_shortcuts.h"

#include <stdatomic.h>

#include "base/slot.h"

enum { BITS = 10, WAYS = 4 };

static struct shortcut {
    _Atomic(CUgraphExec) handle;
    struct graph *graph;
} shortcuts[WAYS << BITS];

/* Among the slots for `handle`, the one that holds `held`, or NULL. */
static struct shortcut *find(CUgraphExec handle, CUgraphExec held) {
    struct shortcut *slots = &shortcuts[slot_of((uintptr_t)handle, BITS) * WAYS];
    for (int way = 0; handle && way < WAYS; way++)
        if (slots[way].handle == held)
            return &slots[way];
    return NULL;
}

struct graph *graph_shortcuts_get(CUgraphExec handle) {
    const struct shortcut *shortcut = find(handle, handle);
    return shortcut ? shortcut->graph : NULL;
}

void graph_shortcuts_put(CUgraphExec handle, struct graph *graph) {
    struct shortcut *shortcut = find(handle, handle) ? NULL : find(handle, NULL);
    if (!shortcut)
        return;
    shortcut->graph = graph;
    shortcut->handle = handle;
}

void graph_shortcuts_remove(CUgraphExec handle) {
    struct shortcut *shortcut = find(handle, handle);
    if (shortcut)
        shortcut->handle = NULL;
}
