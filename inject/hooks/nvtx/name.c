#include "inject/hooks/nvtx/name.h"

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "inject/state/notes.h"

enum { MOST_CHARACTER_BYTES = 4, REPLACEMENT_CHARACTER = 0xfffd };

/* Its own copy, so that no other name's handle has this address. */
static const char *selected_name;

void nvtx_name_prepare(void) {
    const char *name = getenv(setting_table[SETTING_NVTX_RANGE].variable);
    selected_name = name && *name ? strdup(name) : NULL;
}

static struct nvtx_name from_narrow(const char *text, size_t most_bytes) {
    size_t length = strnlen(text, most_bytes);
    struct nvtx_name name = {.is_selected = selected_name &&
                                            strncmp(selected_name, text, length) == 0 &&
                                            !selected_name[length]};
    if (length >= NVTX_NAME_BYTES) {
        length = NVTX_NAME_BYTES - 1;
        for (int i = 1; i < MOST_CHARACTER_BYTES && (text[length] & 0xc0) == 0x80; i++)
            length--;
    }
    memcpy(name.text, text, length);
    return name;
}

struct wide_text {
    const char *at;
    size_t unit_bytes, units_left;
};

/* 0 at the end. CUDA's hosts are little-endian. */
static uint32_t peek_unit(const struct wide_text *text) {
    uint32_t unit = 0;
    if (text->units_left)
        memcpy(&unit, text->at, text->unit_bytes);
    return unit;
}

static uint32_t take_unit(struct wide_text *text) {
    uint32_t unit = peek_unit(text);
    text->at += text->unit_bytes;
    text->units_left--;
    return unit;
}

static uint32_t take_character(struct wide_text *text) {
    enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATE_BITS = 0x3ff };
    uint32_t code = take_unit(text);
    if (code >> 10 == HIGH_SURROGATE >> 10 && peek_unit(text) >> 10 == LOW_SURROGATE >> 10)
        return 0x10000 + ((code & SURROGATE_BITS) << 10 | (take_unit(text) & SURROGATE_BITS));
    bool is_surrogate = code >= HIGH_SURROGATE && code <= LOW_SURROGATE + SURROGATE_BITS;
    return is_surrogate || code > 0x10ffff ? REPLACEMENT_CHARACTER : code;
}

/* Returns the number of bytes. */
static size_t encode_utf8(uint32_t code, char *out) {
    size_t length = 0;
    int more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    out[length++] = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
    while (more--)
        out[length++] = (char)(0x80 | (code >> 6 * more & 0x3f));
    return length;
}

static struct nvtx_name from_wide(struct wide_text text) {
    struct nvtx_name name = {.is_selected = selected_name != NULL};
    size_t length = 0;
    while (peek_unit(&text) && (name.is_selected || length < NVTX_NAME_BYTES)) {
        char character[MOST_CHARACTER_BYTES];
        size_t bytes = encode_utf8(take_character(&text), character);
        if (length + bytes < NVTX_NAME_BYTES)
            memcpy(name.text + length, character, bytes);
        name.is_selected =
            name.is_selected && strncmp(selected_name + length, character, bytes) == 0;
        length += bytes;
    }
    name.is_selected = name.is_selected && !selected_name[length];
    return name;
}

struct nvtx_name nvtx_name_read(const void *text, size_t unit_bytes, size_t most_units) {
    if (!text)
        return (struct nvtx_name){0};
    return unit_bytes == 1 ? from_narrow(text, most_units)
                           : from_wide((struct wide_text){text, unit_bytes, most_units});
}

/* A handle is the name's text. */
const void *nvtx_name_register(struct nvtx_name name) {
    int saved_errno = errno;
    const char *handle = name.is_selected ? selected_name : notes_copy(name.text);
    errno = saved_errno;
    return handle;
}

struct nvtx_name nvtx_name_of_handle(const void *handle) {
    struct nvtx_name name = nvtx_name_read(handle, 1, SIZE_MAX);
    name.is_selected =
        handle && handle == selected_name; /* A longer name may have been cut to it. */
    return name;
}
