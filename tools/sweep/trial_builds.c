#include "tools/sweep/trial_builds.h"

#include <stdlib.h>
#include <unistd.h>

#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/sweep/variant_text.h"

_Static_assert(TRIAL_MOST_VARIANTS >= MAX_LIMITS + VARIANT_KIND_COUNT, "all variants must fit");

/* Each variant has its own copy of its module's PTX until it is compiled. */
enum { BATCH_BYTES = 512 << 20 };

struct pending {
    struct trial_kernel *kernel;
    struct trial_build *build;
    struct variant_text text;
    char *path;
};

struct batch {
    ARRAY(struct pending) all;
    size_t bytes;
};

static char *cubin_path(const struct trial_kernel *kernel, int number, const char *folder) {
    return memory_need(
        trials_cubin_path(folder, row_integer(kernel->kernel->facts, "kernel_key"), number));
}

/* A kernel's builds come in their order, so the control's code is known by now. */
static void note_result(const struct pending *pending, const struct compile_job *job,
                        struct store *store) {
    struct trial_build *build = pending->build;
    const struct trial_build *control = pending->kernel->builds;
    const struct swept_kernel *kernel = pending->kernel->kernel;
    int position = job->cubin ? cubin_find_kernel(job->cubin, sweep_plan_symbol(kernel)) : UNKNOWN;
    if (position == UNKNOWN) {
        build->remark = job->why;
        if (job->cubin)
            reason_format(&build->remark, "the compiler dropped the kernel");
        unlink(pending->path);
        return;
    }
    struct kernel_record *record = memory_need(cubin_describe(job->cubin, position));
    store_put_kernel(store, record);
    build->key = record->key;
    kernel_record_free(record);
    build->code = variant_text_code(kernel, job->cubin);
    if (build != control)
        variant_text_judge(kernel, build->variant, job->cubin, control->code, &build->remark);
    for (const struct trial_build *earlier = control; earlier < build; earlier++) {
        if (earlier->key != UNKNOWN && earlier->code == build->code) {
            build->stand_in = earlier->stand_in;
            unlink(pending->path);
        }
    }
}

static void compile_batch(struct batch *batch, struct store *store) {
    struct compile_job *jobs = memory_need(calloc(batch->all.count + 1, sizeof *jobs));
    for (size_t i = 0; i < batch->all.count; i++)
        jobs[i] = variant_text_job(&batch->all.items[i].text, batch->all.items[i].path);
    compile_all(jobs, batch->all.count);
    for (size_t i = 0; i < batch->all.count; i++) {
        note_result(&batch->all.items[i], &jobs[i], store);
        variant_text_clear(&batch->all.items[i].text);
        free(batch->all.items[i].path);
        cubin_free(jobs[i].cubin);
    }
    free(jobs);
    batch->all.count = batch->bytes = 0;
}

static void add_build(struct batch *batch, const struct plan *plan, struct trial_kernel *kernel,
                      struct variant variant, const char *folder) {
    int number = kernel->build_count++;
    struct pending pending = {.kernel = kernel, .build = &kernel->builds[number]};
    struct changes changes = {{&(struct change){kernel->kernel, variant}, 1, 1}};
    struct reason why;
    *pending.build = (struct trial_build){.variant = variant, .key = UNKNOWN, .stand_in = number};
    if (!sweep_plan_permits(kernel->kernel, variant, &why) ||
        !variant_text_make(&pending.text, plan, &changes, KEEP_ONLY_THE_CHANGED, &why)) {
        pending.build->remark = why;
        return;
    }
    pending.path = cubin_path(kernel, number, folder);
    FOR_EACH (unit, pending.text.texts)
        batch->bytes += strlen(*unit);
    memory_check(ARRAY_PUSH(batch->all, pending));
}

void trial_builds_make(struct trial_kernel *kernels, size_t count, const struct plan *plan,
                       const char *folder, struct store *store) {
    struct batch batch = {0};
    for (struct trial_kernel *kernel = kernels; kernel < kernels + count; kernel++) {
        FOR_EACH (variant, plan->variants) {
            if (sweep_plan_limit(kernel->kernel, *variant) && !child_interruption())
                add_build(&batch, plan, kernel, *variant, folder);
            if (batch.bytes > BATCH_BYTES)
                compile_batch(&batch, store);
        }
    }
    compile_batch(&batch, store);
    free(batch.all.items);
}

void trial_builds_leave_out(struct trial_kernel *kernel, int number, const char *folder,
                            const struct reason *remark) {
    char *path = cubin_path(kernel, number, folder);
    unlink(path);
    free(path);
    for (int i = 0; i < kernel->build_count; i++)
        if (kernel->builds[i].stand_in == number)
            kernel->builds[i].remark = *remark;
}
