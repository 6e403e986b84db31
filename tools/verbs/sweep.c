/* `spillscope sweep`: runs a program as shipped, tries variants of its kernels, and runs it with
 * the winners. It saves after each run. tools/sweep/ has each of those steps. */
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "tools/common/memory.h"
#include "tools/process/folder.h"
#include "tools/process/injection.h"
#include "tools/sweep/sweep_proof.h"
#include "tools/sweep/sweep_replay.h"
#include "tools/sweep/sweep_report.h"
#include "tools/sweep/sweep_rerun.h"

static bool run_as_shipped(struct sweep *sweep, struct reason *why) {
    log_line("run %d: the program as shipped", ++sweep->runs);
    injection_set(SETTING_PTX_TO, sweep->build ? NULL : sweep->folder);
    struct recorded_run recorded;
    if (!recorded_run_execute(&recorded, sweep->command,
                              (struct child_options){.limit_ns = sweep_first_limit_ns(sweep)},
                              sweep->output.path, why))
        return false;
    sweep->shipped = recorded.child;
    if (child_interruption()) {
        recorded_run_end(&recorded, true);
        return fail(why, "interrupted before any run had finished");
    }
    bool saved =
        recorded_run_merge(&recorded, sweep->database, MERGE_RUNS, why) && sweep_save(sweep, why);
    recorded_run_end(&recorded, saved);
    if (!saved)
        return false;
    if (sweep->shipped.timed_out || WIFSIGNALED(sweep->shipped.status))
        return fail(why, "the program as shipped %s, so nothing is swept",
                    sweep->shipped.timed_out ? "ran past --timeout" : "was killed by a signal");
    if (sweep->shipped.status)
        log_line("the program as shipped ends with status %d", WEXITSTATUS(sweep->shipped.status));
    injection_set(SETTING_PTX_TO, NULL);
    injection_set(SETTING_SASS, "never"); /* The counters give a variant's traffic, far quicker. */
    injection_set(SETTING_SAMPLING, "never");
    return sweep_plan_make(&sweep->plan, sweep->database, sweep->build ? NULL : sweep->folder,
                           &sweep->wishes, why);
}

static bool run_all(struct sweep *sweep, struct reason *why) {
    bool done = run_as_shipped(sweep, why) &&
                (sweep->method == METHOD_RERUN || sweep_replay(sweep, why)) &&
                sweep_rerun(sweep, why) && (sweep->build || sweep_prove(sweep, why));
    if (done)
        log_line("%swrote %s%s", child_interruption() ? "interrupted; " : "", sweep->output.path,
                 sweep->build ? "; the program is now built with the last limit" : "");
    return done;
}

static bool read_method(struct sweep *sweep, const char *text, struct reason *why) {
    static const char *const names[] = {
        [METHOD_AUTO] = "auto", [METHOD_REPLAY] = "replay", [METHOD_RERUN] = "rerun"};
    while (text && strcmp(text, names[sweep->method]) != 0)
        if (++sweep->method == COUNT_OF(names))
            return fail(why, "--method: '%s' is not one of auto|replay|rerun", text);
    if (sweep->build && sweep->method == METHOD_REPLAY)
        return fail(why, "--method replay needs PTX, so it does not go with --build");
    if (sweep->build)
        sweep->method = METHOD_RERUN;
    return true;
}

static bool read_flags(struct sweep *sweep, const struct invocation *invocation,
                       struct reason *why) {
    struct sweep_wishes *wishes = &sweep->wishes;
    const char *limits = verb_flag(invocation, "regs");
    const char *kinds = verb_flag(invocation, "variants");
    const char *pattern = getenv(setting_table[SETTING_KERNEL].variable);
    sweep->command = invocation->operands;
    sweep->build = verb_flag(invocation, "build");
    wishes->spills_all_to_shared = verb_flag(invocation, "smem-spill");
    memset(wishes->allows, true, sizeof wishes->allows);
    if (sweep->build && !strstr(sweep->build, "{}"))
        return fail(why, "--build: '%s' has no {} for the limit", sweep->build);
    if (sweep->build && wishes->spills_all_to_shared)
        return fail(why, "--smem-spill changes PTX, so it does not go with --build");
    bool read = read_method(sweep, verb_flag(invocation, "method"), why) &&
                (!limits || sweep_plan_parse_limits(limits, &wishes->limits, why)) &&
                (!kinds || sweep_plan_parse_kinds(kinds, wishes->allows, why)) &&
                verb_number(invocation, "timeout", 1, 1000000, &sweep->timeout_seconds, why);
    wishes->takes_minor_kernels = limits || sweep->method == METHOD_RERUN ||
                                  verb_flag(invocation, "kernel") || (pattern && *pattern);
    return read;
}

static bool print(struct sweep *sweep, const struct invocation *invocation, struct reason *why) {
    struct recording recording;
    sqlite3 *database = sweep->database;
    sweep->database = NULL;
    if (!recording_adopt(&recording, database, sweep->output.path, NULL, why))
        return false;
    recording_follow(&recording, invocation);
    bool printed = verb_flag(invocation, "quiet") || sweep_report_print(&recording, why);
    recording_close(&recording);
    return printed;
}

static int run(const struct invocation *invocation) {
    struct sweep sweep = {0};
    struct reason why;
    child_defer_signals();
    /* CuPy compiles straight to a cubin unless it is told otherwise. */
    memory_check(setenv("CUPY_COMPILE_WITH_PTX", "1", 0) == 0);
    bool done = read_flags(&sweep, invocation, &why) &&
                injection_prepare(invocation, &sweep.output, &why) &&
                (sweep.database = database_create(&why)) &&
                (sweep.folder = folder_create(sweep.output.path, &why)) && run_all(&sweep, &why) &&
                print(&sweep, invocation, &why);
    if (sweep.folder) {
        folder_empty(sweep.folder);
        rmdir(sweep.folder);
    }
    sweep_plan_clear(&sweep.plan);
    sqlite3_close(sweep.database);
    free(sweep.folder);
    free(sweep.output.path);
    int status = done ? STATUS_FINE : verb_refuse(&why);
    return child_interruption() ? child_pass_on(W_EXITCODE(0, child_interruption())) : status;
}

const struct verb sweep_verb = {
    .name = "sweep",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "find a faster build of each kernel, with no rebuild",
    .details =
        "Runs the program as shipped, tries other register limits and a cure for each cause, all\n"
        "compiled from its PTX, and runs it once more with the winners. 'apply' then runs it with\n"
        "those. --kernel narrows it. Ctrl-C keeps what is finished.",
    .flags =
        (const struct flag[]){
            {"method", 0, "auto|replay|rerun",
             "replay launches and compare results, or rerun the program for each variant"},
            {"variants", 0, "KIND,...",
             "only these of limit, smem_spill, inlined, array_shared and whole_program"},
            {"regs", 0, "N,N,...",
             "the limits; by default those at which each kernel's occupancy steps"},
            {"build", 0, "COMMAND",
             "rebuild with this shell command, with {} for the limit; needs no PTX"},
            {"smem-spill", 0, NULL, "try spills in shared memory for every kernel (CUDA 13)"},
            {"timeout", 0, "SECONDS",
             "for each run; by default an hour, then a minute and 30 times the first"},
            FLAG_FORCE,
            FLAG_QUIET,
            FLAG_ALL,
            {0}},
    .least_operands = 1,
    .most_operands = INT_MAX,
    .prints_tables = true,
    .runs_program = true,
    .run = run,
};
