#include "collectors/cubin/file/elf_file.h"

enum {
    MAX_SECTIONS = 1 << 22,
    MAX_SYMBOLS = 1 << 24,
    /* Sections from here up are NVIDIA's; some of them have a size but no bytes in the file. */
    FIRST_VENDOR_TYPE = SHT_LOPROC + 7,
};

/* Cuts a string table after its last NUL, so that every string in it ends inside it. */
static struct bytes string_table(struct bytes table) {
    const uint8_t *last = table.size ? memrchr(table.data, '\0', table.size) : NULL;
    return bytes_slice(table, 0, last ? (size_t)(last - table.data) + 1 : 0);
}

static const char *string_at(struct bytes table, uint32_t offset) {
    return offset < table.size ? (const char *)table.data + offset : "";
}

struct elf_section elf_file_section(const struct elf_file *elf, uint32_t index) {
    struct elf_section section = {.name = ""};
    if (index >= elf->section_count ||
        !bytes_copy(elf->image, elf->header.e_shoff + (uint64_t)index * sizeof(Elf64_Shdr),
                    &section.header, sizeof section.header))
        return section;
    section.name = string_at(elf->section_names, section.header.sh_name);
    if (section.header.sh_type != SHT_NOBITS)
        section.data = bytes_slice(elf->image, section.header.sh_offset, section.header.sh_size);
    return section;
}

struct elf_symbol elf_file_symbol(const struct elf_file *elf, uint32_t index) {
    struct elf_symbol symbol = {.name = ""};
    if (!bytes_copy(elf->symbols, (uint64_t)index * sizeof(Elf64_Sym), &symbol.entry,
                    sizeof symbol.entry))
        return symbol;
    symbol.name = string_at(elf->symbol_names, symbol.entry.st_name);
    symbol.section = symbol.entry.st_shndx == SHN_XINDEX
                         ? bytes_word(elf->symbol_sections, (uint64_t)index * 4)
                         : symbol.entry.st_shndx;
    return symbol;
}

static bool read_section_table(struct elf_file *elf, struct reason *why) {
    if (!elf->header.e_shoff)
        return true;
    /* Counts too large for the header are in the first section's. */
    elf->section_count = 1;
    Elf64_Shdr first = elf_file_section(elf, 0).header;
    uint64_t count = elf->header.e_shnum ? elf->header.e_shnum : first.sh_size;
    if (count > MAX_SECTIONS)
        return fail(why, "it has more than the limit of %d sections", MAX_SECTIONS);
    if (elf->header.e_shentsize != sizeof(Elf64_Shdr) ||
        !bytes_hold(elf->image, elf->header.e_shoff, count * sizeof(Elf64_Shdr)))
        return fail(why, "it is truncated or damaged: its section table is not inside it");
    elf->section_count = (uint32_t)count;
    uint32_t names = elf->header.e_shstrndx == SHN_XINDEX ? first.sh_link : elf->header.e_shstrndx;
    elf->section_names = string_table(elf_file_section(elf, names).data);
    return true;
}

bool elf_file_open(struct elf_file *elf, struct bytes image, struct reason *why) {
    *elf = (struct elf_file){.image = image};
    if (!bytes_start_with(image, ELFMAG))
        return fail(why, "it is not an ELF file");
    if (!bytes_copy(image, 0, &elf->header, sizeof elf->header))
        return fail(why, "it is truncated: it ends inside its ELF header");
    if (elf->header.e_ident[EI_CLASS] != ELFCLASS64 || elf->header.e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(why, "it is not 64-bit little-endian ELF");
    if (!read_section_table(elf, why))
        return false;

    for (uint32_t i = 1; i < elf->section_count; i++) {
        struct elf_section section = elf_file_section(elf, i);
        uint32_t type = section.header.sh_type;
        if (type != SHT_NOBITS && type < FIRST_VENDOR_TYPE &&
            section.data.size != section.header.sh_size)
            return fail(why, "it is truncated or damaged: section %u is not inside it", i);
        if (type == SHT_SYMTAB && !elf->symbols.size) {
            elf->symbols = section.data;
            elf->symbol_names = string_table(elf_file_section(elf, section.header.sh_link).data);
        } else if (type == SHT_SYMTAB_SHNDX) {
            elf->symbol_sections = section.data;
        }
    }
    if (elf->symbols.size / sizeof(Elf64_Sym) > MAX_SYMBOLS)
        return fail(why, "it has more than the limit of %d symbols", MAX_SYMBOLS);
    elf->symbol_count = (uint32_t)(elf->symbols.size / sizeof(Elf64_Sym));
    return true;
}

uint32_t elf_file_find(const struct elf_file *elf, const char *name) {
    for (uint32_t i = 1; i < elf->section_count; i++)
        if (strcmp(elf_file_section(elf, i).name, name) == 0)
            return i;
    return 0;
}

bool elf_file_relocation(const struct elf_section *section, size_t index,
                         struct elf_relocation *relocation) {
    bool has_addend = section->header.sh_type == SHT_RELA;
    size_t size = has_addend ? sizeof(Elf64_Rela) : sizeof(Elf64_Rel);
    Elf64_Rela entry = {0};
    if ((!has_addend && section->header.sh_type != SHT_REL) ||
        !bytes_copy(section->data, index * size, &entry, size))
        return false;
    *relocation = (struct elf_relocation){
        .offset = entry.r_offset,
        .type = (uint32_t)ELF64_R_TYPE(entry.r_info),
        .symbol = (uint32_t)ELF64_R_SYM(entry.r_info),
        .addend = entry.r_addend,
        .has_addend = has_addend,
    };
    return true;
}
