/* Reads a 64-bit little-endian ELF file in memory, with every offset checked. Debian's libelf
 * cannot be linked statically into a shared object. */
#pragma once

#include <elf.h>

#include "base/reason.h"
#include "collectors/cubin/file/bytes.h"

struct elf_file {
    struct bytes image, section_names, symbols, symbol_names, symbol_sections;
    Elf64_Ehdr header;
    uint32_t section_count, symbol_count;
};

struct elf_section {
    const char *name;
    Elf64_Shdr header;
    struct bytes data; /* Empty if the section takes no room in the file. */
};

struct elf_symbol {
    const char *name;
    Elf64_Sym entry;
    uint32_t section;
};

struct elf_relocation {
    uint64_t offset;
    uint32_t type, symbol;
    int64_t addend;
    bool has_addend;
};

/* Borrows `image`. Fails unless the section table and every section lie inside it. */
bool elf_file_open(struct elf_file *elf, struct bytes image, struct reason *why);

/* An index out of range gives a zeroed result with an empty name. */
struct elf_section elf_file_section(const struct elf_file *elf, uint32_t index);
struct elf_symbol elf_file_symbol(const struct elf_file *elf, uint32_t index);

/* The index of the first section of this name, or 0. */
uint32_t elf_file_find(const struct elf_file *elf, const char *name);

/* Reads REL and RELA alike. False past the last one, or if `section` is neither. */
bool elf_file_relocation(const struct elf_section *section, size_t index,
                         struct elf_relocation *relocation);
