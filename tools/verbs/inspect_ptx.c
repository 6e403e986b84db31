#include "tools/verbs/inspect_ptx.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "collectors/cubin/file/kernel_symbols.h"
#include "tools/common/memory.h"
#include "tools/print/quantity.h"
#include "tools/process/child.h"
#include "tools/process/toolkit.h"
#include "tools/ptx/compile.h"
#include "tools/ptx/ptx_edit.h"
#include "tools/source/scratch.h"

/* What is compiled unasked. Starting ptxas costs as much as compiling a few kilobytes. */
enum { AUTO_BYTES = 2 << 20, AUTO_MODULES = 100 };

static void ignore_kernel(struct bytes symbol, bool is_local, void *state) {
    (void)symbol, (void)is_local, (void)state;
}

bool inspect_ptx_is_text(struct bytes file, struct code_entry *entry) {
    static const char mark[] = "\xef\xbb\xbf";
    struct bytes text = bytes_start_with(file, mark) ? bytes_from(file, strlen(mark)) : file;
    size_t start_bytes = text.size < CODE_START_BYTES ? text.size : CODE_START_BYTES;
    if (!text.size || memchr(text.data, '\0', start_bytes - 1) ||
        !kernel_symbols_of_ptx(text, ignore_kernel, NULL))
        return false;
    *entry = (struct code_entry){.kind = CODE_PTX, .fatbin_no = 1, .stored = text};
    char *copy = memory_need(strndup((const char *)text.data, text.size));
    for (const char *at = copy; !entry->architecture && (at = strstr(at, ".target")); at++) {
        const char *name = at + strlen(".target");
        char *end = NULL;
        name += strspn(name, " \t");
        long number = text_starts_with(name, "sm_") ? strtol(name + strlen("sm_"), &end, 10) : 0;
        if (number > 0 && number <= 9999) {
            entry->architecture = (int)number;
            entry->variant = (char)(*end == 'a' || *end == 'f' ? *end : '\0');
        }
    }
    free(copy);
    return entry->architecture != 0;
}

void inspect_ptx_note(struct ptx_work *work, const struct code_entry *entry, size_t bytes,
                      bool has_kernels) {
    if (entry->kind == CODE_CUBIN)
        memory_check(ARRAY_PUSH(work->cubins, *entry));
    if (entry->kind == CODE_PTX && has_kernels)
        memory_check(ARRAY_PUSH(work->modules, (struct ptx_module){*entry, bytes}));
}

static bool suits(const struct code_entry *ptx, struct target target) {
    if (ptx->variant == 'a')
        return ptx->architecture == target.architecture;
    return ptx->architecture <= target.architecture &&
           (!ptx->variant || ptx->architecture / 10 == target.architecture / 10);
}

/* Leaves one module for each fatbin that needs one. Returns the architecture of a cubin that the
 * driver would run in place of one of them, or 0. */
static int choose_modules(struct ptx_work *work, struct target target) {
    size_t count = 0;
    size_t first_cubin = 0;
    int runs_instead = 0;
    FOR_EACH (module, work->modules) {
        int fatbin_no = module->entry.fatbin_no;
        int older = 0;
        bool is_needed = suits(&module->entry, target);
        for (size_t i = first_cubin; i < work->cubins.count; i++) {
            const struct code_entry *cubin = &work->cubins.items[i];
            if (cubin->fatbin_no > fatbin_no)
                break;
            if (cubin->fatbin_no < fatbin_no)
                first_cubin = i + 1;
            else if (inventory_match(target, cubin))
                is_needed = false;
            else if (cubin->architecture / 10 == target.architecture / 10 &&
                     cubin->architecture < target.architecture && cubin->variant != 'a')
                older = cubin->architecture;
        }
        if (!is_needed)
            continue;
        runs_instead = older ? older : runs_instead;
        struct ptx_module *last = count ? &work->modules.items[count - 1] : NULL;
        if (!last || last->entry.fatbin_no != fatbin_no)
            work->modules.items[count++] = *module;
        else if (module->entry.architecture > last->entry.architecture ||
                 (module->entry.architecture == last->entry.architecture && module->entry.variant))
            *last = *module;
    }
    work->modules.count = count;
    return runs_instead;
}

static bool leaves_code_alone(const char *option) {
    static const char *const names[] = {
        "-v", "--verbose",          "-lineinfo", "--generate-line-info",
        "-w", "--disable-warnings", "-Werror",   "-O3"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(option, names[i]) == 0)
            return true;
    return text_starts_with(option, "-warn") || text_starts_with(option, "--warn");
}

/* The driver compiles PTX with the options of its build. Compiled without one that changes the
 * code, it would have other registers and spills than what runs. */
static bool read_options(char *options, long *limit, struct reason *why) {
    char *rest = NULL;
    for (char *word = strtok_r(options, " =", &rest); word; word = strtok_r(NULL, " =", &rest)) {
        if (strcmp(word, "--compile-only") == 0 || strcmp(word, "-c") == 0)
            return fail(why, "it is -rdc code, whose registers only the device link settles");
        const char *number = strcmp(word + strspn(word, "-"), "maxrregcount") == 0
                                 ? strtok_r(NULL, " =", &rest)
                                 : NULL;
        if (number ? !text_to_long(number, 1, 255, limit) : !leaves_code_alone(word))
            return fail(why, "it was built for ptxas %s, which inspect does not pass on", word);
    }
    return true;
}

struct limiting {
    char **text;
    int limit;
};

static void limit_kernel(struct bytes symbol, bool is_local, void *state) {
    (void)is_local;
    const struct limiting *limiting = state;
    char *name = memory_need(strndup((const char *)symbol.data, symbol.size));
    ptx_edit(limiting->text, name, PTX_KEEP_LIMIT, limiting->limit);
    free(name);
}

/* The module as its build would have had it compiled. The caller frees it. NULL on failure. */
static char *text_of(struct code_file *file, const struct code_entry *entry, struct reason *why) {
    char *options = code_file_ptxas_options(file, entry);
    long limit = 0;
    struct bytes image;
    void *buffer = NULL;
    char *text = NULL;
    if (read_options(options, &limit, why) && fatbin_unpack(entry, &image, &buffer, why))
        text = memory_need(strndup((const char *)image.data, image.size));
    if (text && limit)
        kernel_symbols_of_ptx(image, limit_kernel, &(struct limiting){&text, (int)limit});
    free(buffer);
    free(options);
    return text;
}

static bool compile_module(struct ptx_work *work, struct code_file *file,
                           const struct code_entry *entry, struct target target, const char *path,
                           struct reason *why) {
    char *text = text_of(file, entry, why);
    struct cubin *cubin = text ? compile_ptx(text, target.architecture, path, why) : NULL;
    size_t size = 0;
    char *image = cubin ? files_read(path, &size, why) : NULL;
    struct code_entry compiled = {.kind = CODE_CUBIN,
                                  .architecture = target.architecture,
                                  .fatbin_no = entry->fatbin_no,
                                  .stored = {(const uint8_t *)image, size}};
    /* Where ptxas is too old, the driver compiles, and for its own GPU. */
    bool is_done = image && (cubin_architecture(compiled.stored) == target.architecture ||
                             fail(why, "this ptxas is too old for it"));
    if (is_done)
        memory_check(ARRAY_PUSH(work->compiled, compiled));
    else
        free(image);
    unlink(path);
    cubin_free(cubin);
    free(text);
    return is_done;
}

static bool may_compile(const struct ptx_work *work, enum ptx_mode mode, struct reason *why) {
    size_t bytes = 0;
    FOR_EACH (module, work->modules)
        bytes += module->text_bytes;
    if (mode == PTX_NEVER)
        return fail(why, "--ptx never forbids it");
    if (mode == PTX_AUTO && (bytes > AUTO_BYTES || work->modules.count > AUTO_MODULES))
        return fail(why, "its %s in %zu module%s could take minutes; --ptx always does it",
                    quantity_bytes((double)bytes).text, work->modules.count,
                    work->modules.count == 1 ? "" : "s");
    char *ptxas = toolkit_find("ptxas");
    bool is_found = ptxas != NULL;
    free(ptxas);
    return is_found || fail(why, "there is no ptxas on PATH or under CUDA_HOME");
}

void inspect_ptx_compile(struct ptx_work *work, struct code_file *file, struct target target,
                         enum ptx_mode mode) {
    int runs_instead = choose_modules(work, target);
    char *folder = work->modules.count && may_compile(work, mode, &work->obstacle)
                       ? scratch_create(&work->obstacle)
                       : NULL;
    if (!folder)
        return;
    char *path = memory_need(text_format("%s/cubin", folder));
    FOR_EACH (module, work->modules) {
        struct reason why;
        if (!child_interruption() &&
            !compile_module(work, file, &module->entry, target, path, &why) &&
            !*work->obstacle.text)
            work->obstacle = why;
    }
    free(path);
    scratch_remove(folder);
    if (!work->compiled.count)
        return;
    log_line("compiled %zu module%s of PTX for sm_%d with ptxas; a driver's own compiler can give "
             "other figures",
             work->compiled.count, work->compiled.count == 1 ? "" : "s", target.architecture);
    if (runs_instead)
        log_line("a GPU of sm_%d runs the file's cubins for sm_%d, where it has them, and not the "
                 "PTX; --arch sm_%d reads those",
                 target.architecture, runs_instead, runs_instead);
}

void inspect_ptx_clear(struct ptx_work *work) {
    FOR_EACH (cubin, work->compiled)
        free((void *)cubin->stored.data);
    free(work->compiled.items);
    free(work->cubins.items);
    free(work->modules.items);
}
