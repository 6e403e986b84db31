/* A stretch of untrusted little-endian bytes. Nothing here reads outside it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct bytes {
    const uint8_t *data;
    size_t size;
};

static inline bool bytes_hold(struct bytes bytes, uint64_t offset, uint64_t size) {
    return offset <= bytes.size && size <= bytes.size - offset;
}

/* Empty if the range is not inside. */
static inline struct bytes bytes_slice(struct bytes bytes, uint64_t offset, uint64_t size) {
    if (!size || !bytes_hold(bytes, offset, size))
        return (struct bytes){0};
    return (struct bytes){bytes.data + offset, size};
}

static inline struct bytes bytes_from(struct bytes bytes, uint64_t offset) {
    return bytes_slice(bytes, offset, bytes.size - offset);
}

static inline bool bytes_copy(struct bytes bytes, uint64_t offset, void *out, size_t size) {
    if (!bytes.data || !bytes_hold(bytes, offset, size))
        return false;
    memcpy(out, bytes.data + offset, size);
    return true;
}

/* A number of `size` bytes, or 0 past the end. */
static inline uint64_t bytes_number(struct bytes bytes, uint64_t offset, size_t size) {
    uint64_t number = 0;
    bytes_copy(bytes, offset, &number, size);
    return number;
}

static inline uint32_t bytes_word(struct bytes bytes, uint64_t offset) {
    return (uint32_t)bytes_number(bytes, offset, 4);
}

static inline bool bytes_start_with(struct bytes bytes, const char *prefix) {
    return bytes.data && bytes.size >= strlen(prefix) &&
           !memcmp(bytes.data, prefix, strlen(prefix));
}
