#include "collectors/cubin/code/resources.h"

#include <limits.h>

#include "base/text.h"
#include "collectors/cubin/file/attributes.h"

enum {
    FIRST_VERSION_WITH_MARKS = 126,
    /* From sm_90 a kernel's shared section includes the kilobyte that the driver reserves. */
    RESERVED_SHARED_BYTES = 1024,
};

static int as_count(uint64_t number) {
    return number > INT_MAX ? UNKNOWN : (int)number;
}

static int block_threads(struct bytes sizes) {
    return as_count((uint64_t)bytes_word(sizes, 0) * bytes_word(sizes, 4) * bytes_word(sizes, 8));
}

/* The module's list names a function by its symbol. */
static void take_module_attribute(struct reader *reader, const struct attribute *attribute) {
    uint32_t symbol = bytes_word(attribute->data, 0);
    if (symbol >= reader->elf.symbol_count || reader->function_of_symbol[symbol] == UNKNOWN)
        return;
    struct function *function = &reader->cubin->functions.items[reader->function_of_symbol[symbol]];
    if (attribute->id == ATTRIBUTE_REGISTERS)
        function->record.registers = as_count(bytes_word(attribute->data, 4));
    else if (attribute->id == ATTRIBUTE_FRAME_SIZE)
        function->declared_frame_bytes = as_count(bytes_word(attribute->data, 4));
    else if (attribute->id == ATTRIBUTE_STACK_SIZE)
        function->stack_bytes = as_count(bytes_word(attribute->data, 4));
}

static void take_function_attribute(struct function *function, const struct attribute *attribute) {
    struct bytes data = attribute->data;
    switch (attribute->id) {
    case ATTRIBUTE_COMPILER_VERSION:
        function->compiler_version = as_count(bytes_word(data, 0));
        function->leaves_marks |= function->compiler_version >= FIRST_VERSION_WITH_MARKS;
        break;
    case ATTRIBUTE_REGISTER_LIMIT:
        function->register_limit = (int)attribute->small;
        break;
    case ATTRIBUTE_BARRIERS:
        function->barriers = (int)attribute->small;
        break;
    case ATTRIBUTE_SETS_MAX_REGISTERS:
        function->sets_max_registers = true;
        break;
    case ATTRIBUTE_MAX_THREADS:
        function->launch_bound_threads = block_threads(data);
        break;
    case ATTRIBUTE_REQUIRED_BLOCK:
        function->launch_bound_threads = block_threads(data);
        bytes_copy(data, 0, function->required_block, sizeof function->required_block);
        break;
    case ATTRIBUTE_REQUIRED_CLUSTER:
        bytes_copy(data, 0, function->required_cluster, sizeof function->required_cluster);
        break;
    case ATTRIBUTE_GRID_COUNTS_CLUSTERS:
        function->grid_counts_clusters = true;
        break;
    default:
        break;
    }
}

static bool read_list(struct reader *reader, const struct elf_section *section,
                      struct function *function) {
    struct bytes rest = section->data;
    if (!reader_spend(reader, rest.size))
        return false;
    for (struct attribute attribute; attribute_next(&rest, &attribute);) {
        if (function)
            take_function_attribute(function, &attribute);
        else
            take_module_attribute(reader, &attribute);
    }
    return !rest.size ||
           fail(reader->why, "it is damaged: %.100s has a broken attribute", section->name);
}

static bool read_section(struct reader *reader, const struct elf_section *section) {
    if (strcmp(section->name, ".nv.info") == 0)
        return read_list(reader, section, NULL);
    uint32_t target = section->header.sh_info;
    if (target >= reader->elf.section_count || reader->function_of_section[target] == UNKNOWN)
        return true;
    struct function *owner = &reader->cubin->functions.items[reader->function_of_section[target]];
    if (text_starts_with(section->name, ".nv.info.")) {
        owner->info = section->data;
        return read_list(reader, section, owner);
    }
    if (text_starts_with(section->name, ".nv.shared.")) {
        uint64_t size = section->header.sh_size;
        bool reserved = reader->cubin->architecture >= 90 && size >= RESERVED_SHARED_BYTES &&
                        reader->elf.header.e_type == ET_EXEC;
        owner->static_shared_bytes = as_count(size - (reserved ? RESERVED_SHARED_BYTES : 0));
    }
    return true;
}

bool resources_read(struct reader *reader) {
    for (uint32_t i = 1; i < reader->elf.section_count; i++) {
        struct elf_section section = elf_file_section(&reader->elf, i);
        if (!read_section(reader, &section))
            return false;
    }
    FOR_EACH (function, reader->cubin->functions) {
        struct function *owner = &reader->cubin->functions.items[function->record.section_owner];
        if (function != owner) {
            function->info = owner->info;
            function->leaves_marks = owner->leaves_marks;
            continue;
        }
        /* Older compilers keep these two in the section's header. */
        Elf64_Shdr header = elf_file_section(&reader->elf, function->record.section).header;
        if (function->record.registers == UNKNOWN && header.sh_info >> 24)
            function->record.registers = (int)(header.sh_info >> 24);
        if (!function->barriers)
            function->barriers = (int)(header.sh_flags >> 20 & 0x1f);
    }
    return true;
}
