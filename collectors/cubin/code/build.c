#include "collectors/cubin/code/build.h"

#include "base/text.h"

/* With -lineinfo this holds the PTX. Under -rdc, each object's has a number after the name. */
static const char ptx_section[] = ".nv_debug_ptx_txt";

/* Triton's optimised code has .debug_info too, but only -G tells where variables are. A program
 * may be linked of both kinds, so a function counts if .debug_info refers to it. */
static bool find_debug_code(struct reader *reader) {
    const struct elf_file *elf = &reader->elf;
    uint32_t info =
        elf_file_find(elf, ".nv_debug_info_reg_sass") ? elf_file_find(elf, ".debug_info") : 0;
    for (uint32_t i = 1; info && i < elf->section_count; i++) {
        struct elf_section section = elf_file_section(elf, i);
        if (section.header.sh_info != info)
            continue;
        if (!reader_spend(reader, section.data.size))
            return false;
        struct elf_relocation relocation;
        for (size_t n = 0; elf_file_relocation(&section, n, &relocation); n++)
            if (relocation.symbol < elf->symbol_count &&
                reader->function_of_symbol[relocation.symbol] != UNKNOWN)
                reader->cubin->functions.items[reader->function_of_symbol[relocation.symbol]]
                    .is_debug = true;
    }
    return true;
}

/* The offset of `word` in `text`, or the size of `text`. */
static size_t find_word(struct bytes text, const char *word) {
    const uint8_t *found = text.size ? memmem(text.data, text.size, word, strlen(word)) : NULL;
    return found ? (size_t)(found - text.data) : text.size;
}

/* `text` starts with a kernel's name, which a bracket ends. */
static bool note_dropped(struct reader *reader, struct bytes text, bool is_rdc) {
    size_t length = find_word(text, "(");
    if (!reader_spend(reader, reader->cubin->functions.count * (1 + length / 64)))
        return false;
    FOR_EACH (function, reader->cubin->functions)
        if (function->is_kernel && !function->sets_max_registers && length &&
            strnlen(function->record.symbol, length + 1) == length &&
            memcmp(function->record.symbol, text.data, length) == 0) {
            function->drops_max_registers = true;
            function->is_rdc |= is_rdc;
        }
    return true;
}

/* Finds the kernels whose PTX has a setmaxnreg that their code lacks. */
static bool find_dropped(struct reader *reader, struct bytes ptx, bool is_rdc) {
    static const char entry[] = ".entry ";
    static const char instruction[] = "setmaxnreg.";
    if (find_word(ptx, instruction) == ptx.size)
        return true;
    for (ptx = bytes_from(ptx, find_word(ptx, entry)); ptx.size;) {
        ptx = bytes_from(ptx, strlen(entry));
        struct bytes rest = bytes_from(ptx, find_word(ptx, entry));
        struct bytes body = bytes_slice(ptx, 0, ptx.size - rest.size);
        /* A device function may follow it. */
        body = bytes_slice(body, 0, find_word(body, ".func "));
        if (find_word(body, instruction) < body.size && !note_dropped(reader, body, is_rdc))
            return false;
        ptx = rest;
    }
    return true;
}

bool build_read(struct reader *reader) {
    const struct elf_file *elf = &reader->elf;
    FOR_EACH (function, reader->cubin->functions)
        function->is_rdc = elf->header.e_type == ET_REL;
    /* Older code has no setmaxnreg. */
    for (uint32_t i = 1; reader->cubin->architecture >= 90 && i < elf->section_count; i++) {
        struct elf_section section = elf_file_section(elf, i);
        if (text_starts_with(section.name, ptx_section) &&
            !(reader_spend(reader, section.data.size) &&
              find_dropped(reader, section.data, section.name[strlen(ptx_section)] == '.')))
            return false;
    }
    return find_debug_code(reader);
}
