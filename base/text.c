#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

size_t text_character_bytes(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return 0;
    size_t length = 2 + (bytes[0] >= 0xe0) + (bytes[0] >= 0xf0);
    unsigned code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
    bool surrogate = code >= 0xd800 && code <= 0xdfff;
    return overlong || surrogate || code > 0x10ffff ? 0 : length;
}

static bool is_control(const unsigned char *bytes) {
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

size_t text_printable(char *out, size_t capacity, const char *text) {
    size_t used = 0;
    while (*text) {
        size_t length = text_character_bytes(text);
        bool escape = length == 0 || is_control((const unsigned char *)text);
        if (used + (escape ? 4 : length) >= capacity)
            break;
        if (escape) {
            used += (size_t)snprintf(out + used, 5, "\\x%02x", (unsigned char)*text++);
        } else {
            memcpy(out + used, text, length);
            used += length;
            text += length;
        }
    }
    out[used] = '\0';
    return used;
}

void text_put_json(FILE *out, const char *text) {
    fputc('"', out);
    while (*text) {
        size_t length = text_character_bytes(text);
        unsigned char first = (unsigned char)text[0];
        if (length == 0)
            fputs("\\ufffd", out);
        else if (first == '"' || first == '\\')
            fprintf(out, "\\%c", first);
        else if (first < 0x20 || first == 0x7f || first == '<')
            fprintf(out, "\\u%04x", first);
        else if (first == 0xc2 && (unsigned char)text[1] < 0xa0)
            fprintf(out, "\\u%04x", (unsigned char)text[1]);
        else
            fwrite_unlocked(text, 1, length, out);
        text += length ? length : 1;
    }
    fputc('"', out);
}

static void put_shell_word(FILE *out, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*word && !word[strspn(word, plain)]) {
        fputs(word, out);
        return;
    }
    fputc('\'', out);
    for (; *word; word++) {
        if (*word == '\'')
            fputs("'\\''", out);
        else
            fputc(*word, out);
    }
    fputc('\'', out);
}

char *text_shell_line(char *const *words) {
    char *line = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&line, &size);
    if (!out)
        return NULL;
    for (size_t i = 0; words[i]; i++) {
        if (i)
            fputc(' ', out);
        put_shell_word(out, words[i]);
    }
    if (fclose(out) == 0)
        return line;
    free(line);
    return NULL;
}

char *text_format(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    return size < 0 ? NULL : text;
}

const char *text_skip_byte_order_mark(const char *text) {
    return text_starts_with(text, "\xef\xbb\xbf") ? text + 3 : text;
}

bool text_starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_to_long(const char *text, long least, long most, long *number) {
    char *end = NULL;
    errno = 0;
    long value = strtol(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || errno || value < least || value > most)
        return false;
    *number = value;
    return true;
}
