/* What the stand-in reads of a cubin: its kernels, their resources, and their local accesses. */
#include <stdlib.h>

#include "collectors/cubin/attributes.h"
#include "collectors/cubin/elf_file.h"
#include "tests/standin/standin.h"

/* Code is kept for good, since queued work and counts refer to it after an unload. */
static ARRAY(struct code *) all_code;

/* An image in memory has no stated size. Its section or program headers come last. */
struct bytes code_cubin_of(const void *image) {
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    size_t sections_end = header.e_shoff + (size_t)header.e_shnum * header.e_shentsize;
    size_t segments_end = header.e_phoff + (size_t)header.e_phnum * header.e_phentsize;
    return (struct bytes){image, sections_end > segments_end ? sections_end : segments_end};
}

static int resource(const struct elf_file *elf, uint32_t symbol, unsigned id) {
    struct bytes list = elf_file_section(elf, elf_file_find(elf, ".nv.info")).data;
    for (struct attribute attribute; attribute_next(&list, &attribute);)
        if (attribute.id == id && bytes_word(attribute.data, 0) == symbol)
            return (int)bytes_word(attribute.data, 4);
    return 0;
}

static struct code *read_kernel(const struct elf_file *elf, uint32_t index) {
    struct elf_symbol symbol = elf_file_symbol(elf, index);
    struct bytes text = elf_file_section(elf, symbol.section).data;
    struct code *code = gpu_need(malloc(sizeof *code));
    *code = (struct code){.name = gpu_need(strdup(symbol.name)),
                          .text = memcpy(gpu_need(malloc(text.size)), text.data, text.size),
                          .text_bytes = text.size,
                          .registers = resource(elf, index, ATTRIBUTE_REGISTERS),
                          .stack_bytes = resource(elf, index, ATTRIBUTE_STACK_SIZE)};
    for (size_t at = 0; at < text.size; at += 16) {
        code->loads += (bytes_word(text, at) & 0x1ff) == 0x183;
        code->stores += (bytes_word(text, at) & 0x1ff) == 0x187;
    }
    if (!ARRAY_PUSH(all_code, code))
        abort();
    return code;
}

void code_read(struct CUmod_st *module, struct bytes image) {
    enum { IS_KERNEL = 0x10 };
    struct elf_file elf;
    if (!elf_file_open(&elf, image, &(struct reason){""}))
        abort();
    module->image = memcpy(gpu_need(realloc(module->image, image.size)), image.data, image.size);
    module->image_bytes = image.size;
    module->function_count = 0;
    for (uint32_t i = 0;
         i < elf.symbol_count && module->function_count < (int)COUNT_OF(module->functions); i++) {
        Elf64_Sym entry = elf_file_symbol(&elf, i).entry;
        if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_other & IS_KERNEL)
            module->functions[module->function_count++] =
                (struct CUfunc_st){.code = read_kernel(&elf, i), .module = module};
    }
}
