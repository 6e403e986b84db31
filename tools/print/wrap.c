#include "tools/print/wrap.h"

#include <stdint.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

/* East Asian scripts and emoji take two columns. */
static size_t character_width(const char *text, size_t bytes) {
    static const unsigned wide[][2] = {{0x1100, 0x115f},   {0x2e80, 0xa4cf},  {0xac00, 0xd7a3},
                                       {0xf900, 0xfaff},   {0xfe30, 0xfe6f},  {0xff00, 0xff60},
                                       {0x1f300, 0x1faff}, {0x20000, 0x3fffd}};
    if (bytes < 3)
        return 1;
    unsigned code = (unsigned char)text[0] & (0x7fU >> bytes);
    for (size_t i = 1; i < bytes; i++)
        code = code << 6 | ((unsigned char)text[i] & 0x3fU);
    for (size_t i = 0; i < COUNT_OF(wide); i++)
        if (code >= wide[i][0] && code <= wide[i][1])
            return 2;
    return 1;
}

size_t wrap_width(const char *text) {
    return wrap_next(&text, SIZE_MAX, false).width;
}

struct line wrap_next(const char **rest, size_t width, bool may_split) {
    const char *text = *rest;
    struct line line = {text, 0, 0};
    struct line to_word = line; /* Up to the end of its last whole word. */
    struct line to_part = line; /* Up to a mark within a word, such as a path's or a template's. */
    for (const char *at = text; *at; at = text + line.bytes) {
        size_t bytes = text_character_bytes(at);
        bytes += !bytes;
        size_t next = character_width(at, bytes);
        if (*at == ' ' && line.bytes && at[-1] != ' ')
            to_word = line;
        if (line.bytes && line.width + next > width && (to_word.bytes || may_split)) {
            line = to_word.bytes ? to_word : to_part.width > width / 2 ? to_part : line;
            break;
        }
        line.bytes += bytes;
        line.width += next;
        if (width != SIZE_MAX && strchr("/,<(_", *at))
            to_part = line;
    }
    *rest = text + line.bytes + strspn(text + line.bytes, " ");
    return line;
}
