#include "collectors/cubin/file/attributes.h"

enum { FORMAT_BYTE = 2, FORMAT_SIZED = 4 };

bool attribute_next(struct bytes *rest, struct attribute *attribute) {
    uint32_t head = bytes_word(*rest, 0);
    unsigned format = head & 0xff;
    size_t size = format == FORMAT_SIZED ? head >> 16 : 0;
    if (!bytes_hold(*rest, 4, size) || format == 0 || format > FORMAT_SIZED)
        return false;
    *attribute = (struct attribute){.id = head >> 8 & 0xff,
                                    .small = head >> 16 & (format == FORMAT_BYTE ? 0xff : 0xffff),
                                    .data = bytes_slice(*rest, 4, size)};
    *rest = bytes_from(*rest, 4 + size);
    return true;
}
