/* Hashes a key, such as an address, to a slot of a table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* An index into a table of 2 to the power of `bits` slots. The factor is 2^64 over the golden
 * ratio. */
static inline size_t slot_of(uint64_t key, int bits) {
    return key * 0x9e3779b97f4a7c15U >> (64 - bits);
}
