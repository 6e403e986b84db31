/* What the stand-in reads of a cubin: its kernels, their resources, and their local accesses. */
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/files.h"
#include "collectors/cubin/file/attributes.h"
#include "collectors/cubin/file/elf_file.h"
#include "collectors/cubin/file/fatbin.h"
#include "collectors/cubin/ptx.h"
#include "tests/standin/standin.h"

/* Code is kept for good, since queued work and counts refer to it after an unload. */
static ARRAY(struct code *) all_code;

static struct bytes keep(void *data, size_t size) {
    static ARRAY(void *) kept;
    if (!ARRAY_PUSH(kept, data))
        abort();
    return (struct bytes){data, size};
}

/* STANDIN_PTXAS names the compiler. */
static struct bytes compile(const char *text) {
    char path[] = "/tmp/standin-XXXXXX";
    struct reason why;
    size_t size = 0;
    close(mkstemp(path));
    char *command[] = {gpu_need(getenv("STANDIN_PTXAS")), "-arch=sm_90", path, "-o", path, NULL};
    pid_t child = 0;
    int status = -1;
    if (files_replace(path, text, strlen(text), &why) &&
        !posix_spawn(&child, *command, NULL, NULL, command, environ))
        waitpid(child, &status, 0);
    char *cubin = status ? NULL : files_read(path, &size, &why);
    unlink(path);
    return keep(cubin, size);
}

static bool take_cubin(const struct code_entry *entry, void *cubin, struct reason *why) {
    void *buffer = NULL;
    bool taken = entry->kind != CODE_CUBIN || entry->architecture != 90 ||
                 fatbin_unpack(entry, cubin, &buffer, why);
    keep(buffer, 0);
    return taken;
}

struct bytes code_cubin_of(const void *start) {
    struct bytes image = ptx_image_at(start);
    struct bytes cubin = {0};
    return fatbin_walk(image, take_cubin, &cubin, &(struct reason){0}) ? cubin : compile(start);
}

CUresult cuLinkCreate(unsigned count, CUjit_option *options, void **values, CUlinkState *link) {
    static struct bytes linked;
    (void)count, (void)options, (void)values;
    *link = (CUlinkState)&linked;
    return CUDA_SUCCESS;
}

CUresult cuLinkAddData(CUlinkState link, CUjitInputType kind, void *data, size_t size,
                       const char *name, unsigned count, CUjit_option *options, void **values) {
    (void)size, (void)name, (void)count, (void)options, (void)values;
    *(struct bytes *)link = compile(data);
    return kind == CU_JIT_INPUT_PTX && ((struct bytes *)link)->data ? CUDA_SUCCESS
                                                                    : CUDA_ERROR_INVALID_PTX;
}

CUresult cuLinkComplete(CUlinkState link, void **cubin, size_t *size) {
    *cubin = (void *)((struct bytes *)link)->data;
    *size = ((struct bytes *)link)->size;
    return CUDA_SUCCESS;
}

static int resource(const struct elf_file *elf, uint32_t symbol, unsigned id) {
    struct bytes list = elf_file_section(elf, elf_file_find(elf, ".nv.info")).data;
    for (struct attribute attribute; attribute_next(&list, &attribute);)
        if (attribute.id == id && bytes_word(attribute.data, 0) == symbol)
            return (int)bytes_word(attribute.data, 4);
    return 0;
}

static struct code *read_kernel(const struct elf_file *elf, uint32_t index, uint64_t checksum) {
    struct elf_symbol symbol = elf_file_symbol(elf, index);
    struct bytes text = elf_file_section(elf, symbol.section).data;
    struct code *code = gpu_need(malloc(sizeof *code));
    *code = (struct code){.name = gpu_need(strdup(symbol.name)),
                          .text = memcpy(gpu_need(malloc(text.size)), text.data, text.size),
                          .text_bytes = text.size,
                          .cubin_checksum = checksum,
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
    if (!elf_file_open(&elf, image, &(struct reason){0}))
        abort();
    module->image = memcpy(gpu_need(realloc(module->image, image.size)), image.data, image.size);
    module->image_bytes = image.size;
    module->function_count = 0;
    uint64_t checksum = sampling_checksum(image);
    for (uint32_t i = 0;
         i < elf.symbol_count && module->function_count < (int)COUNT_OF(module->functions); i++) {
        Elf64_Sym entry = elf_file_symbol(&elf, i).entry;
        if (ELF64_ST_TYPE(entry.st_info) == STT_FUNC && entry.st_other & IS_KERNEL)
            module->functions[module->function_count++] =
                (struct CUfunc_st){.code = read_kernel(&elf, i, checksum), .module = module};
    }
}
