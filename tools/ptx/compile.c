#include "tools/ptx/compile.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/ptx/compiler.h"

enum { LIMIT_MINUTES = 30 };

struct batch {
    const struct compile_job *jobs;
    struct reason *reasons; /* In memory that the workers share with the tool. */
};

static int work(size_t index, void *state) {
    const struct batch *batch = state;
    return !compiler_run(&batch->jobs[index], &batch->reasons[index]);
}

static struct cubin *read_result(const char *path, struct reason *why) {
    size_t size = 0;
    char *bytes = files_read(path, &size, why);
    struct cubin *cubin =
        bytes ? cubin_read_for_report((struct bytes){(const uint8_t *)bytes, size}, why) : NULL;
    free(bytes);
    return cubin;
}

static void finish(struct compile_job *job, struct child_result result, const struct reason *why) {
    job->cubin = NULL;
    job->why = (struct reason){0};
    if (result.status == 0)
        job->cubin = read_result(job->path, &job->why);
    else if (result.timed_out)
        reason_format(&job->why, "it does not compile within %d minutes", LIMIT_MINUTES);
    else if (WIFEXITED(result.status) && *why->text)
        job->why = *why;
    else if (child_interruption())
        reason_format(&job->why, "compiling it was interrupted");
    else
        reason_format(&job->why, "it does not compile: the compiler could not start, or crashed");
    if (!job->cubin)
        unlink(job->path);
    compiler_clean_up(job);
}

void compile_all(struct compile_job *jobs, size_t count) {
    if (!count)
        return;
    size_t shared_bytes = count * sizeof(struct reason);
    struct batch batch = {
        jobs, mmap(NULL, shared_bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)};
    memory_check(batch.reasons != MAP_FAILED);
    struct child_result *results = memory_need(calloc(count, sizeof *results));
    child_fork_all(count, work, &batch, SECOND * 60 * LIMIT_MINUTES, results);
    for (size_t i = 0; i < count; i++)
        finish(&jobs[i], results[i], &batch.reasons[i]);
    free(results);
    munmap(batch.reasons, shared_bytes);
}

struct cubin *compile_ptx(const char *text, int architecture, const char *path,
                          struct reason *why) {
    struct compile_job job = {
        .texts = &text, .text_count = 1, .architecture = architecture, .path = path};
    compile_all(&job, 1);
    if (!job.cubin)
        *why = job.why;
    return job.cubin;
}

/* An older compiler only warns of a pragma that it does not know, but it refuses this version. */
bool compile_can_spill_to_shared(int architecture, const char *folder) {
    static const char probe[] = ".version 9.0\n.target sm_75\n.address_size 64\n"
                                ".visible .entry probe() .maxntid 32\n"
                                "{\n.pragma \"enable_smem_spilling\";\nret;\n}\n";
    char *path = memory_need(text_format("%s/probe.cubin", folder));
    struct cubin *cubin = compile_ptx(probe, architecture, path, &(struct reason){0});
    bool can_spill = cubin != NULL;
    cubin_free(cubin);
    unlink(path);
    free(path);
    return can_spill;
}
