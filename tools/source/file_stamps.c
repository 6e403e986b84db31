#include "tools/source/file_stamps.h"

#include <stdlib.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/source/line_table.h"

/* Takes a string off `rest`. Empty at the end of a list, or of the bytes. */
static const char *take_string(struct bytes *rest) {
    const char *text =
        rest->size && memchr(rest->data, '\0', rest->size) ? (const char *)rest->data : "";
    *rest = bytes_from(*rest, strlen(text) + 1);
    return text;
}

/* In LEB128. */
static uint64_t take_number(struct bytes *rest) {
    uint64_t number = 0;
    for (unsigned shift = 0; rest->size && shift < 64; shift += 7) {
        uint8_t byte = rest->data[0];
        *rest = bytes_from(*rest, 1);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            break;
    }
    return number;
}

static bool is_path(const char *folder, const char *name, const char *path) {
    char *whole =
        memory_need(folder && *name != '/' ? text_format("%s/%s", folder, name) : strdup(name));
    char *real = line_table_real_path(whole);
    bool is_equal = strcmp(real, path) == 0;
    free(real);
    free(whole);
    return is_equal;
}

/* `unit` starts at its version. ptxas writes version 2; from 5 on, the header is another. */
static struct file_stamp find_in_unit(struct bytes unit, const char *path) {
    uint64_t version = bytes_number(unit, 0, 2);
    uint64_t opcode_base_at = version == 4 ? 11 : 10;
    struct bytes rest = {0};
    if (version >= 2 && version <= 4)
        rest = bytes_from(unit, opcode_base_at + bytes_number(unit, opcode_base_at, 1));
    ARRAY(const char *) folders = {0};
    for (const char *folder; *(folder = take_string(&rest));)
        memory_check(ARRAY_PUSH(folders, folder));
    struct file_stamp found = {0};
    for (const char *name; !found.bytes && *(name = take_string(&rest));) {
        uint64_t folder = take_number(&rest);
        uint64_t modified_s = take_number(&rest);
        uint64_t bytes = take_number(&rest);
        if (is_path(folder && folder <= folders.count ? folders.items[folder - 1] : NULL, name,
                    path))
            found = (struct file_stamp){modified_s, bytes};
    }
    free(folders.items);
    return found;
}

struct file_stamp file_stamps_find(struct bytes debug_line, const char *path) {
    struct file_stamp found = {0};
    while (debug_line.size && !found.bytes) {
        uint64_t size = bytes_word(debug_line, 0);
        found = find_in_unit(bytes_slice(debug_line, 4, size), path);
        debug_line = bytes_from(debug_line, 4 + size);
    }
    return found;
}
