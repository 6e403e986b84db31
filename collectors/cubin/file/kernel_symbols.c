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

bool kernel_symbols_of_ptx(struct bytes ptx, kernel_symbol_visitor *visit, void *state) {
    struct bytes previous = next_word(&ptx);
    if (!is_word(previous, ".version"))
        return false;
    for (struct bytes word; (word = next_word(&ptx)).size; previous = word) {
        if (!is_word(word, ".entry") || is_word(previous, ".extern"))
            continue;
        struct bytes symbol = next_word(&ptx);
        if (symbol.size)
            visit(symbol, !is_word(previous, ".visible") && !is_word(previous, ".weak"), state);
    }
    return true;
}
