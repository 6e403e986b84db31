#include "tools/sweep/sweep_variant.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/names.h"
#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/sweep/variant_text.h"

/* Gives each kernel that takes part in the variant the key 0, until it is compiled, and the
 * others UNKNOWN. Returns whether any takes part. */
static bool select_kernels(struct plan *plan, struct variant variant) {
    bool has_any = false;
    FOR_EACH (kernel, plan->kernels) {
        kernel->reason = (struct reason){0};
        kernel->key = !kernel->is_stored && sweep_plan_limit(kernel, variant) &&
                              sweep_plan_permits(kernel, variant, &kernel->reason)
                          ? 0
                          : UNKNOWN;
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

/* Changes the kernels that take part, or `only` one. */
static struct cubin *compile(const struct job *job, const struct swept_kernel *only,
                             struct reason *why) {
    struct changes changes = {0};
    struct variant_text text;
    FOR_EACH (kernel, job->plan->kernels)
        if (takes_part(job, kernel) && (!only || kernel == only))
            memory_check(ARRAY_PUSH(changes.all, (struct change){kernel, job->variant}));
    struct compile_job compiling = {0};
    if (changes.all.count && variant_text_make(&text, job->plan, &changes, KEEP_ALL_KERNELS, why)) {
        compiling = variant_text_job(&text, job->path);
        compile_all(&compiling, 1);
        *why = compiling.why;
        variant_text_clear(&text);
    }
    free(changes.all.items);
    return compiling.cubin;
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

static void note_result(struct swept_kernel *kernel, struct variant variant,
                        const struct cubin *cubin) {
    const char *symbol = row_text(kernel->facts, "mangled_name");
    kernel->key = names_kernel_key(cubin_checksum(cubin), symbol);
    if (variant.kind == VARIANT_CONTROL)
        kernel->control_code = variant_text_code(kernel, cubin);
    else
        variant_text_judge(kernel, variant, cubin, kernel->control_code, &kernel->reason);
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
    bool is_usable = cubin && variant_text_spares_others(job->plan, job->module, cubin, &why);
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
        char *path = variant_text_image_path(&plan->modules.items[module], folder);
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
