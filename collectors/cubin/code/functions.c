#include "collectors/cubin/code/functions.h"

#include <stdlib.h>

#include "base/names.h"
#include "base/text.h"
#include "collectors/cubin/sass/instruction.h"

enum { SYMBOL_IS_KERNEL = 0x10 };

struct place {
    uint32_t section, offset, symbol;
};

static int compare_places(const void *left, const void *right) {
    const struct place *a = left;
    const struct place *b = right;
    if (a->section != b->section)
        return a->section < b->section ? -1 : 1;
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return a->symbol < b->symbol ? -1 : 1;
}

bool functions_is_helper(const char *symbol) {
    const char *inner = strrchr(symbol, '$');
    const char *name = symbol[0] == '$' && inner[1] == '_' ? inner + 1 : symbol;
    return text_starts_with(symbol, "$__internal_") || text_starts_with(name, "__internal_") ||
           text_starts_with(name, "__cuda_sm") || text_starts_with(name, "__cuda_reduxsync") ||
           text_starts_with(name, "__cuda_scalar_video");
}

static bool add_function(struct reader *reader, struct place place) {
    struct cubin *cubin = reader->cubin;
    struct elf_symbol symbol = elf_file_symbol(&reader->elf, place.symbol);
    struct bytes code = elf_file_section(&reader->elf, place.section).data;
    int position = (int)cubin->functions.count;
    struct function *before = position ? &cubin->functions.items[position - 1] : NULL;
    bool shares_section = before && before->record.section == place.section;
    if (shares_section && before->record.start_offset == place.offset) {
        reader->function_of_symbol[place.symbol] = position - 1; /* An alias. */
        return true;
    }
    if (!reader_spend(reader, strlen(symbol.name) * 8 + (shares_section ? 0 : code.size * 8)))
        return false;
    if (shares_section)
        before->record.size_bytes = place.offset - before->record.start_offset;
    else
        reader->function_of_section[place.section] = position;
    reader->function_of_symbol[place.symbol] = position;

    struct function function = {
        .record = {.symbol = strdup(symbol.name),
                   .section_owner = reader->function_of_section[place.section],
                   .section = place.section,
                   .start_offset = place.offset,
                   .size_bytes = ((uint32_t)code.size - place.offset) & ~(INSTRUCTION_BYTES - 1U),
                   .is_helper = functions_is_helper(symbol.name),
                   .registers = UNKNOWN},
        .is_kernel = !shares_section && symbol.entry.st_other & SYMBOL_IS_KERNEL,
        .compiler_version = UNKNOWN,
        .register_limit = UNKNOWN,
        .stack_bytes = UNKNOWN,
        .launch_bound_threads = UNKNOWN,
        .code_checksum = shares_section ? 0 : names_checksum(code.data, code.size, 0),
        .code = code,
    };
    function.record.is_helper &= !function.is_kernel;
    if (function.record.symbol && ARRAY_PUSH(cubin->functions, function))
        return true;
    free(function.record.symbol);
    return fail_memory(reader->why);
}

static int *unknown_positions(size_t count) {
    int *positions = malloc((count + 1) * sizeof *positions);
    for (size_t i = 0; positions && i <= count; i++)
        positions[i] = UNKNOWN;
    return positions;
}

bool functions_read(struct reader *reader) {
    const struct elf_file *elf = &reader->elf;
    if (!elf->symbol_count)
        return fail(reader->why, "it is damaged: it has no symbol table");
    reader->function_of_symbol = unknown_positions(elf->symbol_count);
    reader->function_of_section = unknown_positions(elf->section_count);
    bool read =
        (reader->function_of_symbol && reader->function_of_section) || fail_memory(reader->why);

    ARRAY(struct place) places = {0};
    for (uint32_t i = 0; read && i < elf->symbol_count; i++) {
        struct elf_symbol symbol = elf_file_symbol(elf, i);
        if (ELF64_ST_TYPE(symbol.entry.st_info) != STT_FUNC || symbol.section == SHN_UNDEF)
            continue;
        struct elf_section section = elf_file_section(elf, symbol.section);
        if (symbol.entry.st_value % INSTRUCTION_BYTES ||
            !bytes_hold(section.data, symbol.entry.st_value, INSTRUCTION_BYTES))
            read = fail(reader->why, "it is damaged: function %.100s is outside its section",
                        symbol.name);
        else if (!ARRAY_PUSH(places,
                             (struct place){symbol.section, (uint32_t)symbol.entry.st_value, i}))
            read = fail_memory(reader->why);
    }
    if (read && places.count)
        qsort(places.items, places.count, sizeof(struct place), compare_places);
    FOR_EACH (place, places)
        read = read && add_function(reader, *place);
    free(places.items);
    return read;
}

struct function *functions_at(const struct cubin *cubin, int owner, int64_t offset) {
    size_t low = (size_t)owner;
    size_t high = cubin->functions.count;
    while (high - low > 1) {
        size_t middle = low + (high - low) / 2;
        const struct function_record *record = &cubin->functions.items[middle].record;
        if (record->section_owner == owner && record->start_offset <= offset)
            low = middle;
        else
            high = middle;
    }
    struct function *found = &cubin->functions.items[low];
    int64_t inside = offset - found->record.start_offset;
    return inside >= 0 && inside < found->record.size_bytes ? found : NULL;
}
