#include "collectors/cubin/file/kernel_symbols.h"

#include <ctype.h>

#include "collectors/cubin/file/elf_file.h"

enum { SYMBOL_IS_KERNEL = 0x10 }; /* In st_other. */

bool kernel_symbols_of_cubin(struct bytes cubin, kernel_symbol_visitor *visit, void *state) {
    struct elf_file elf;
    if (!elf_file_open(&elf, cubin, &(struct reason){0}) || !elf.symbol_count)
        return false;
    size_t name_bytes = 0;
    for (uint32_t i = 0; i < elf.symbol_count; i++) {
        struct elf_symbol symbol = elf_file_symbol(&elf, i);
        if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC || symbol.section == SHN_UNDEF ||
            !(symbol.entry.st_other & SYMBOL_IS_KERNEL))
            continue;
        struct bytes name = {(const uint8_t *)symbol.name, strlen(symbol.name)};
        name_bytes += name.size;
        if (name_bytes > cubin.size) /* Names that overlap could take any amount of memory. */
            return false;
        visit(name, ELF64_ST_BIND(symbol.entry.st_info) == STB_LOCAL, state);
    }
    return true;
}

/* What follows the first `end` at or after `from`. Empty if there is none. */
static struct bytes after(struct bytes text, size_t from, const char *end) {
    text = bytes_from(text, from);
    const uint8_t *found = text.size ? memmem(text.data, text.size, end, strlen(end)) : NULL;
    return found ? bytes_from(text, (size_t)(found - text.data) + strlen(end)) : (struct bytes){0};
}

static bool is_in_name(uint8_t character) {
    return isalnum(character) || character == '_' || character == '$' || character == '%';
}

/* Takes the next name or directive off `text`, past comments and strings. Empty at the end. */
static struct bytes next_word(struct bytes *text) {
    while (text->size && text->data[0] != '.' && !is_in_name(text->data[0])) {
        if (text->data[0] == '"')
            *text = after(*text, 1, "\"");
        else if (text->data[0] == '/' && bytes_start_with(*text, "//"))
            *text = after(*text, 2, "\n");
        else if (text->data[0] == '/' && bytes_start_with(*text, "/*"))
            *text = after(*text, 2, "*/");
        else
            *text = bytes_from(*text, 1);
    }
    size_t size = 1;
    while (size < text->size && is_in_name(text->data[size]))
        size++;
    struct bytes word = bytes_slice(*text, 0, size);
    *text = bytes_from(*text, size);
    return word;
}

static bool is_word(struct bytes word, const char *text) {
    return word.size == strlen(text) && bytes_start_with(word, text);
}

/* The first `word` in `text`, or its end. `known` is an earlier answer, or NULL. The words end in a
 * rare character, and memchr for that is several times as fast as memmem. */
static const uint8_t *find_again(struct bytes text, const char *word, const uint8_t *known) {
    const uint8_t *end = text.data + text.size;
    size_t last = strlen(word) - 1;
    if (known && known >= text.data)
        return known;
    for (const uint8_t *at = text.size > last ? text.data + last : end;
         (at = memchr(at, word[last], (size_t)(end - at))); at++)
        if (memcmp(at - last, word, last) == 0)
            return at - last;
    return end;
}

/* Where the next words of interest are. */
struct landmarks {
    const uint8_t *entry, *comment;
};

/* Nearly all of a module is instructions, so this skips to the last line with a semicolon before
 * the next kernel. Only a block comment runs over a line's end, so it stops before one of those
 * too. */
static void skip_statements(struct bytes *text, struct landmarks *next) {
    const struct landmarks before = *next;
    if (!text->size)
        return;
    next->entry = find_again(*text, ".entry", next->entry);
    next->comment = find_again(*text, "/*", next->comment);
    if (next->entry == before.entry && next->comment == before.comment)
        return;
    const uint8_t *stop = next->entry < next->comment ? next->entry : next->comment;
    const uint8_t *semicolon = memrchr(text->data, ';', (size_t)(stop - text->data));
    const uint8_t *line =
        semicolon ? memrchr(text->data, '\n', (size_t)(semicolon - text->data)) : NULL;
    if (line)
        *text = bytes_from(*text, (size_t)(line - text->data));
}

bool kernel_symbols_of_ptx(struct bytes ptx, kernel_symbol_visitor *visit, void *state) {
    struct landmarks next = {0};
    struct bytes previous = next_word(&ptx);
    if (!is_word(previous, ".version"))
        return false;
    for (struct bytes word; (word = next_word(&ptx)).size; previous = word) {
        if (is_word(word, ".reg"))
            skip_statements(&ptx, &next);
        if (!is_word(word, ".entry") || is_word(previous, ".extern"))
            continue;
        struct bytes symbol = next_word(&ptx);
        if (symbol.size)
            visit(symbol, !is_word(previous, ".visible") && !is_word(previous, ".weak"), state);
    }
    return true;
}
