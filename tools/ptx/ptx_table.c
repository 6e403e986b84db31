#include "tools/ptx/ptx_table.h"

#include <stdlib.h>

#include "base/containers.h"
#include "tools/common/memory.h"

struct ptx_table {
    int position;
    UT_hash_handle hh;
};

static struct ptx_table *find(const struct ptx_table *table, struct ptx_token name) {
    struct ptx_table *entry = NULL;
    HASH_FIND(hh, table, name.start, (unsigned)name.length, entry);
    return entry;
}

int ptx_table_get(const struct ptx_table *table, struct ptx_token name) {
    const struct ptx_table *entry = find(table, name);
    return entry ? entry->position : PTX_NONE;
}

void ptx_table_set(struct ptx_table **table, struct ptx_token name, int position) {
    struct ptx_table *entry = find(*table, name);
    if (!entry) {
        entry = memory_need(calloc(1, sizeof *entry));
        HASH_ADD_KEYPTR(hh, *table, name.start, (unsigned)name.length, entry);
        memory_check(HASH_ADDED(entry));
    }
    entry->position = position;
}

void ptx_table_free(struct ptx_table *table) {
    HASH_RELEASE(table, free);
}
