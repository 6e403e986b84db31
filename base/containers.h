/* Growing arrays, and uthash set up to survive running out of memory. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/names.h"

#define HASH_FUNCTION(key, size, hash) ((hash) = (unsigned)names_checksum(key, size, 0))

/* After HASH_ADD, HASH_ADDED(item) says whether the item is in the table. */
#define HASH_NONFATAL_OOM 1
#include <uthash.h>
#define HASH_ADDED(item) ((item)->hh.tbl != NULL)

/* Empties a table, and passes each item to `release`. */
#define HASH_RELEASE(table, release)                  \
    do {                                              \
        __typeof__(table) item_ = (table);            \
        HASH_CLEAR(hh, table);                        \
        while (item_) {                               \
            __typeof__(table) next_ = item_->hh.next; \
            release(item_);                           \
            item_ = next_;                            \
        }                                             \
    } while (0)

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed, it is empty. Release it with free(array.items). */
#define ARRAY(type)              \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

/* Appends a value. False, with the array unchanged, without memory. Items may move. */
#define ARRAY_PUSH(array, ...)                                                              \
    ((((array).items && (array).count < (array).capacity) ||                                \
      array_grow(&(array).items, &(array).capacity, sizeof(__typeof__(*(array).items)))) && \
     ((array).items[(array).count] = (__VA_ARGS__), ++(array).count))

/* Declares `item`, a pointer to each element in turn. */
#define FOR_EACH(item, array)                                 \
    for (__typeof__((array).items + 0)(item) = (array).items; \
         (item) && (item) < (array).items + (array).count; (item)++)

/* For ARRAY_PUSH: doubles the capacity. False, with nothing changed, without memory. */
bool array_grow(void *items_pointer, size_t *capacity, size_t item_bytes);
