/* Spreads keys, such as addresses, over a table. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Of 2 to the power of `bits`. The factor is 2^64 over the golden ratio. */
static inline size_t slot_of(uint64_t key, int bits) {
    return key * 0x9e3779b97f4a7c15U >> (64 - bits);
}
