#include "tools/line_table.h"

#include <elfutils/libdw.h>
#include <stdlib.h>

#include "base/containers.h"
#include "tools/memory.h"

struct unit {
    Dwarf_Lines *lines;
    size_t count;
};

struct line_table {
    char *image;
    Elf *elf;
    Dwarf *dwarf;
    ARRAY(struct unit) units;
};

/* libdw reads only ELF files, so the two sections get one around them. */
static char *wrap(struct bytes debug_line, struct bytes debug_str, size_t *size) {
    static const char names[] = "\0.shstrtab\0.debug_line\0.debug_str";
    enum { SECTIONS = 4, NAME_OF_NAMES = 1, NAME_OF_LINE = 11, NAME_OF_STR = 23 };
    const struct bytes contents[SECTIONS] = {
        {0}, {(const uint8_t *)names, sizeof names}, debug_line, debug_str};
    Elf64_Ehdr header = {
        .e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
        .e_type = ET_EXEC,
        .e_machine = EM_CUDA,
        .e_version = EV_CURRENT,
        .e_shoff = sizeof header,
        .e_ehsize = sizeof header,
        .e_shentsize = sizeof(Elf64_Shdr),
        .e_shnum = SECTIONS,
        .e_shstrndx = 1};
    Elf64_Shdr sections[SECTIONS] = {{0},
                                     {.sh_name = NAME_OF_NAMES, .sh_type = SHT_STRTAB},
                                     {.sh_name = NAME_OF_LINE, .sh_type = SHT_PROGBITS},
                                     {.sh_name = NAME_OF_STR, .sh_type = SHT_PROGBITS}};
    *size = sizeof header + sizeof sections;
    char *image = memory_need(malloc(*size + sizeof names + debug_line.size + debug_str.size));
    for (int i = 1; i < SECTIONS; i++) {
        sections[i].sh_offset = *size;
        sections[i].sh_size = contents[i].size;
        bytes_copy(contents[i], 0, image + *size, contents[i].size);
        *size += contents[i].size;
    }
    memcpy(image, &header, sizeof header);
    memcpy(image + sizeof header, sections, sizeof sections);
    return image;
}

struct line_table *line_table_decode(struct bytes debug_line, struct bytes debug_str) {
    struct line_table *table = memory_need(calloc(1, sizeof *table));
    size_t size = 0;
    table->image = wrap(debug_line, debug_str, &size);
    elf_version(EV_CURRENT);
    table->elf = elf_memory(table->image, size);
    table->dwarf = table->elf ? dwarf_begin_elf(table->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *owner = NULL;
    struct unit unit;
    for (Dwarf_Off at = 0; table->dwarf && dwarf_next_lines(table->dwarf, at, &at, &owner, NULL,
                                                            NULL, &unit.lines, &unit.count) == 0;)
        memory_check(ARRAY_PUSH(table->units, unit));
    return table;
}

void line_table_free(struct line_table *table) {
    if (!table)
        return;
    dwarf_end(table->dwarf);
    elf_end(table->elf);
    free(table->units.items);
    free(table->image);
    free(table);
}

static Dwarf_Addr address_of(Dwarf_Line *line) {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(line, &address);
    return address;
}

/* The last row at or before `address`, in the same section. */
static Dwarf_Line *find_row(const struct unit *unit, uint64_t address) {
    size_t low = 0;
    for (size_t high = unit->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address_of(dwarf_onesrcline(unit->lines, middle)) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    Dwarf_Line *row = low ? dwarf_onesrcline(unit->lines, low - 1) : NULL;
    bool is_end = true;
    dwarf_lineendsequence(row, &is_end);
    return !is_end && address_of(row) >> 32 == address >> 32 ? row : NULL;
}

size_t line_table_find(const struct line_table *table, uint64_t address, struct place *places,
                       size_t capacity) {
    size_t count = 0;
    FOR_EACH (unit, table->units) {
        Dwarf_Line *row = count ? NULL : find_row(unit, address);
        for (; row && count < capacity; row = dwarf_linecontext(unit->lines, row)) {
            struct place place = {dwarf_linesrc(row, NULL, NULL), 0};
            if (!place.path || dwarf_lineno(row, &place.line) != 0)
                break;
            places[count++] = place;
        }
    }
    return count;
}
