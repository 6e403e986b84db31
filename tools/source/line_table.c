#include "tools/source/line_table.h"

#include <elfutils/libdw.h>
#include <stdlib.h>

#include "base/containers.h"
#include "tools/common/memory.h"

struct unit {
    Dwarf_Lines *lines;
    size_t count;
    size_t *sequence_starts; /* For each row. */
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

static Dwarf_Addr address_of(const struct unit *unit, size_t row) {
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(unit->lines, row), &address);
    return address;
}

static bool ends_sequence(const struct unit *unit, size_t row) {
    bool is_end = true;
    dwarf_lineendsequence(dwarf_onesrcline(unit->lines, row), &is_end);
    return is_end;
}

static void add_unit(struct line_table *table, struct unit unit) {
    unit.sequence_starts = memory_need(calloc(unit.count + 1, sizeof *unit.sequence_starts));
    for (size_t row = 1; row < unit.count; row++)
        unit.sequence_starts[row] =
            ends_sequence(&unit, row - 1) ? row : unit.sequence_starts[row - 1];
    memory_check(ARRAY_PUSH(table->units, unit));
}

struct line_table *line_table_decode(struct bytes debug_line, struct bytes debug_str) {
    struct line_table *table = memory_need(calloc(1, sizeof *table));
    size_t size = 0;
    table->image = wrap(debug_line, debug_str, &size);
    elf_version(EV_CURRENT);
    table->elf = elf_memory(table->image, size);
    table->dwarf = table->elf ? dwarf_begin_elf(table->elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *owner = NULL;
    struct unit unit = {0};
    for (Dwarf_Off at = 0; table->dwarf && dwarf_next_lines(table->dwarf, at, &at, &owner, NULL,
                                                            NULL, &unit.lines, &unit.count) == 0;)
        add_unit(table, unit);
    return table;
}

void line_table_free(struct line_table *table) {
    if (!table)
        return;
    dwarf_end(table->dwarf);
    elf_end(table->elf);
    FOR_EACH (unit, table->units)
        free(unit->sequence_starts);
    free(table->units.items);
    free(table->image);
    free(table);
}

/* The last row at or before `address`, in the same section, or the count of rows. */
static size_t find_row(const struct unit *unit, uint64_t address) {
    size_t low = 0;
    for (size_t high = unit->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (address_of(unit, middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    bool is_inside =
        low && !ends_sequence(unit, low - 1) && address_of(unit, low - 1) >> 32 == address >> 32;
    return is_inside ? low - 1 : unit->count;
}

/* The row of the place where `row` was inlined, or the count of rows. ptxas counts it from the
 * start of the row's sequence, and libdw takes that number as counted from the start of the table.
 */
static size_t find_context(const struct unit *unit, size_t row) {
    Dwarf_Line *from_start = dwarf_linecontext(unit->lines, dwarf_onesrcline(unit->lines, row));
    size_t number = 0;
    for (size_t high = from_start ? unit->count : 0; number < high;) {
        size_t middle = number + (high - number) / 2;
        if (dwarf_onesrcline(unit->lines, middle) < from_start)
            number = middle + 1;
        else
            high = middle;
    }
    size_t context = unit->sequence_starts[row] + number;
    return from_start && context < row ? context : unit->count;
}

size_t line_table_find(const struct line_table *table, uint64_t address, struct place *places,
                       size_t capacity) {
    size_t count = 0;
    FOR_EACH (unit, table->units) {
        size_t row = count ? unit->count : find_row(unit, address);
        for (; row < unit->count && count < capacity; row = find_context(unit, row)) {
            Dwarf_Line *line = dwarf_onesrcline(unit->lines, row);
            struct place place = {dwarf_linesrc(line, NULL, NULL), 0};
            if (!place.path || dwarf_lineno(line, &place.line) != 0)
                break;
            places[count++] = place;
        }
    }
    return count;
}

/* The byte that three octal digits give, if it is outside ASCII, or else 0. */
static unsigned escaped_byte(const char *digits) {
    bool is_octal = strspn(digits, "01234567") >= 3 && (*digits == '2' || *digits == '3');
    return is_octal
               ? (unsigned)((digits[0] - '0') << 6 | (digits[1] - '0') << 3 | (digits[2] - '0'))
               : 0;
}

/* nvcc writes each byte outside ASCII as \ooo. ptxas keeps that, and takes the last backslash for
 * the end of the folder's name; so a slash in the middle of a character was a backslash. */
char *line_table_real_path(const char *path) {
    char *real = memory_need(malloc(strlen(path) + 1));
    size_t length = 0;
    for (int awaited = 0; *path;) {
        unsigned byte = *path == '\\' || (*path == '/' && awaited) ? escaped_byte(path + 1) : 0;
        real[length++] = (char)(byte ? byte : (unsigned char)*path);
        path += byte ? 4 : 1;
        if (byte >= 0xc0)
            awaited = 1 + (byte >= 0xe0) + (byte >= 0xf0);
        else
            awaited = byte && awaited ? awaited - 1 : 0;
    }
    real[length] = '\0';
    return real;
}
