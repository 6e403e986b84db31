#include "collectors/cubin/code/lines.h"

#include <stdlib.h>

#include "base/names.h"

/* A larger table is left out: the library writes the recording again and again. */
enum { MAX_TABLE_BYTES = 32 << 20, RELOCATION_64_BITS = 2 };

static uint8_t *duplicate(struct bytes bytes) {
    uint8_t *copy = malloc(bytes.size + 1);
    if (copy)
        bytes_copy(bytes, 0, copy, bytes.size);
    return copy;
}

static void relocate(const struct elf_file *elf, const struct elf_section *relocations,
                     struct bytes original, uint8_t *table) {
    struct elf_relocation relocation;
    for (size_t i = 0; elf_file_relocation(relocations, i, &relocation); i++) {
        if (relocation.type != RELOCATION_64_BITS || !bytes_hold(original, relocation.offset, 8))
            continue;
        struct elf_symbol symbol = elf_file_symbol(elf, relocation.symbol);
        uint64_t addend = relocation.has_addend ? (uint64_t)relocation.addend
                                                : bytes_number(original, relocation.offset, 8);
        uint64_t address = ((uint64_t)symbol.section << 32) + symbol.entry.st_value + addend;
        memcpy(table + relocation.offset, &address, sizeof address);
    }
}

bool lines_read(struct reader *reader) {
    const struct elf_file *elf = &reader->elf;
    uint32_t index = elf_file_find(elf, ".debug_line");
    struct bytes table = elf_file_section(elf, index).data;
    struct bytes strings = elf_file_section(elf, elf_file_find(elf, ".debug_str")).data;
    if (!index || !table.size || table.size + strings.size > MAX_TABLE_BYTES)
        return true;

    struct line_table_record *lines = &reader->cubin->lines;
    *lines = (struct line_table_record){.cubin_key = names_cubin_key(reader->cubin->checksum),
                                        .debug_line = duplicate(table),
                                        .debug_str = duplicate(strings),
                                        .debug_line_bytes = table.size,
                                        .debug_str_bytes = strings.size};
    if (!lines->debug_line || !lines->debug_str)
        return fail_memory(reader->why);
    for (uint32_t i = 1; i < elf->section_count; i++) {
        struct elf_section section = elf_file_section(elf, i);
        if (section.header.sh_info != index)
            continue;
        if (!reader_spend(reader, section.data.size))
            return false;
        relocate(elf, &section, table, lines->debug_line);
    }
    return true;
}
