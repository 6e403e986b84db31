#include "tools/sweep/sweep_variant.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/names.h"
#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/ptx/compile.h"
#include "tools/ptx/ptx_edit.h"

/* Gives each kernel that takes part in the variant the key 0, until it is compiled, and the
 * others UNKNOWN. Returns whether any takes part. */
static bool select_kernels(struct plan *plan, struct variant variant) {
    bool has_any = false;
    FOR_EACH (kernel, plan->kernels) {
        int limit = sweep_plan_limit(kernel, variant);
        int most_registers = sweep_plan_most_registers(kernel->block_threads);
        kernel->reason = (struct reason){0};
        if (kernel->refusal)
            reason_set(&kernel->reason, kernel->refusal->code);
        else if (limit > most_registers)
            reason_format(&kernel->reason, "its block of %d threads allows %d registers at most",
                          kernel->block_threads, most_registers);
        kernel->key = limit && !*kernel->reason.text ? 0 : UNKNOWN;
        has_any |= kernel->key == 0;
    }
    return has_any;
}

static void withdraw(struct swept_kernel *kernel, const struct reason *why) {
    kernel->key = UNKNOWN;
    kernel->reason = *why;
}

struct job {
    struct plan *plan;
    struct variant variant;
    int module;
    const char *path;
};

static bool takes_part(const struct job *job, const struct swept_kernel *kernel) {
    return kernel->module == job->module && kernel->key != UNKNOWN;
}

/* Changes the kernels that take part, or `only` one. A limit from the build's options is not in the
 * PTX, so the others get theirs written in. */
static struct cubin *compile(const struct job *job, const struct swept_kernel *only,
                             struct reason *why) {
    char *text = memory_need(strdup(job->plan->modules.items[job->module].ptx));
    int architecture = 0;
    FOR_EACH (kernel, job->plan->kernels) {
        if (kernel->module != job->module)
            continue;
        const char *symbol = row_text(kernel->facts, "mangled_name");
        int shipped_limit = (int)row_integer(kernel->facts, "register_limit");
        bool changes = takes_part(job, kernel) && (!only || kernel == only);
        architecture = (int)row_integer(kernel->facts, "architecture");
        if (shipped_limit && shipped_limit < MOST_REGISTERS)
            ptx_edit(&text, symbol, PTX_KEEP_LIMIT, shipped_limit);
        if (changes && job->variant.kind == VARIANT_LIMIT)
            ptx_edit(&text, symbol, PTX_SET_LIMIT, sweep_plan_limit(kernel, job->variant));
        if (changes && job->variant.kind == VARIANT_SMEM_SPILL)
            ptx_edit(&text, symbol, PTX_SPILL_TO_SHARED, kernel->block_threads);
    }
    struct cubin *cubin = compile_ptx(text, architecture, job->path, why);
    free(text);
    return cubin;
}

static void withdraw_those_that_fail(const struct job *job) {
    FOR_EACH (kernel, job->plan->kernels) {
        struct reason why;
        if (!takes_part(job, kernel) || child_interruption())
            continue;
        struct cubin *cubin = compile(job, kernel, &why);
        if (!cubin)
            withdraw(kernel, &why);
        cubin_free(cubin);
    }
}

/* A kernel that is not to be touched is recompiled with its module, and must come out the same. */
static bool is_safe(const struct job *job, const struct cubin *cubin, struct reason *why) {
    FOR_EACH (kernel, job->plan->kernels) {
        if (kernel->module != job->module)
            continue;
        int position = cubin_find_kernel(cubin, row_text(kernel->facts, "mangled_name"));
        if (position == UNKNOWN || (kernel->refusal && cubin_registers(cubin, position) !=
                                                           row_integer(kernel->facts, "registers")))
            return fail(why, "recompiling would change %.100s, which must stay as it is",
                        row_text(kernel->facts, "kernel"));
    }
    return true;
}

static void note_result(struct swept_kernel *kernel, struct variant variant,
                        const struct cubin *cubin) {
    const char *symbol = row_text(kernel->facts, "mangled_name");
    int position = cubin_find_kernel(cubin, symbol);
    int limit = sweep_plan_limit(kernel, variant);
    kernel->key = names_kernel_key(cubin_checksum(cubin), symbol);
    if (variant.kind == VARIANT_CONTROL)
        kernel->control_code = cubin_code_checksum(cubin, position);
    else if (kernel->control_code == cubin_code_checksum(cubin, position))
        reason_set(&kernel->reason, REASON_SAME_CODE);
    else if (limit > 0 && cubin_registers(cubin, position) > limit)
        reason_format(&kernel->reason, "the compiler needs %d registers at least",
                      cubin_registers(cubin, position));
}

static bool compile_module(const struct job *job) {
    struct reason why;
    bool has_any = false;
    FOR_EACH (kernel, job->plan->kernels)
        has_any |= takes_part(job, kernel);
    struct cubin *cubin = has_any ? compile(job, NULL, &why) : NULL;
    if (has_any && !cubin && job->variant.kind != VARIANT_CONTROL) {
        withdraw_those_that_fail(job);
        cubin = compile(job, NULL, &why);
    }
    bool is_usable = cubin && is_safe(job, cubin, &why);
    has_any = false;
    FOR_EACH (kernel, job->plan->kernels) {
        if (takes_part(job, kernel) && is_usable)
            note_result(kernel, job->variant, cubin);
        else if (takes_part(job, kernel))
            withdraw(kernel, &why);
        has_any |= takes_part(job, kernel);
    }
    if (!has_any)
        unlink(job->path);
    cubin_free(cubin);
    return has_any;
}

bool sweep_variant_compile(struct plan *plan, struct variant variant, const char *folder) {
    bool has_any = false;
    select_kernels(plan, variant);
    for (int module = 0; module < (int)plan->modules.count && !child_interruption(); module++) {
        char *path = memory_need(
            text_format("%s/%" PRIx64 ".cubin", folder, plan->modules.items[module].checksum));
        has_any |= compile_module(&(struct job){plan, variant, module, path});
        free(path);
    }
    return has_any;
}

static char *with_limit(const char *command, int limit) {
    char *line = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&line, &size));
    fputs("exec 1>&2; ", out); /* Standard output is for the program and the table. */
    for (const char *mark; (mark = strstr(command, "{}")); command = mark + 2)
        fprintf(out, "%.*s%d", (int)(mark - command), command, limit);
    fputs(command, out);
    memory_check(fclose(out) == 0);
    return line;
}

bool sweep_variant_build(struct plan *plan, struct variant variant, const char *command,
                         int64_t limit_ns) {
    bool has_any = select_kernels(plan, variant);
    if (!has_any || variant.kind == VARIANT_CONTROL)
        return has_any;
    int limit = 0;
    FOR_EACH (kernel, plan->kernels)
        limit = kernel->key == 0 ? sweep_plan_limit(kernel, variant) : limit;
    char *line = with_limit(command, limit);
    struct child_result result;
    struct reason why;
    reason_set(&why, REASON_BUILD_FAILED);
    bool built = child_run((char *[]){"sh", "-c", line, NULL},
                           (struct child_options){limit_ns, NULL, true}, &result, &why) &&
                 !result.status;
    free(line);
    FOR_EACH (kernel, plan->kernels)
        if (!built && kernel->key == 0)
            withdraw(kernel, &why);
    return built;
}
