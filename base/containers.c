#include "base/containers.h"

#include <stdlib.h>
#include <string.h>

bool array_grow(void *items_pointer, size_t *capacity, size_t item_bytes) {
    void *items = NULL;
    memcpy(&items, items_pointer, sizeof items);
    size_t wanted = *capacity ? *capacity * 2 : 4;
    items = reallocarray(items, wanted, item_bytes);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wanted;
    return true;
}
