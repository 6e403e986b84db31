/* `spillscope sweep`: runs a program as shipped and once for each variant of its kernels, and
 * saves after each run. tools/sweep/ plans, makes and judges the variants. */
#include <limits.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "schema/records.h"
#include "tools/common/memory.h"
#include "tools/process/folder.h"
#include "tools/process/injection.h"
#include "tools/process/recorded_run.h"
#include "tools/sweep/sweep_report.h"
#include "tools/sweep/sweep_variant.h"

extern const char sweep_mark_sql[], sweep_store_sql[];

/* Without --timeout. A limit that makes a kernel spill can slow it thirtyfold. */
enum { FIRST_RUN_SECONDS = 3600, SPARE_SECONDS = 60, SLOWEST_RATIO = 30 };

static const char *const variant_names[] = {
    [VARIANT_CONTROL] = "control", [VARIANT_LIMIT] = "limit", [VARIANT_SMEM_SPILL] = "smem_spill"};

struct sweep {
    char *const *command;
    const char *build;
    struct limits given;
    long timeout_seconds;
    bool spills_to_shared;

    struct output output;
    char *folder;
    sqlite3 *database;
    struct child_result shipped;
    struct plan plan;
};

static int64_t first_limit_ns(const struct sweep *sweep) {
    return (sweep->timeout_seconds ? sweep->timeout_seconds : FIRST_RUN_SECONDS) * SECOND;
}

static bool save(struct sweep *sweep, struct reason *why) {
    return database_run(sweep->database, sweep_mark_sql, why) &&
           output_save(&sweep->output, sweep->database, why);
}

static bool run_as_shipped(struct sweep *sweep, struct reason *why) {
    log_line("run 1: the program as shipped");
    injection_set(SETTING_PTX_TO, sweep->build ? NULL : sweep->folder);
    struct recorded_run recorded;
    if (!recorded_run_execute(&recorded, sweep->command,
                              (struct child_options){.limit_ns = first_limit_ns(sweep)},
                              sweep->output.path, why))
        return false;
    sweep->shipped = recorded.child;
    if (child_interruption()) {
        recorded_run_end(&recorded, true);
        return fail(why, "interrupted before any run had finished");
    }
    bool saved =
        recorded_run_merge(&recorded, sweep->database, MERGE_RUNS, why) && save(sweep, why);
    recorded_run_end(&recorded, saved);
    if (!saved)
        return false;
    if (sweep->shipped.timed_out || WIFSIGNALED(sweep->shipped.status))
        return fail(why, "the program as shipped %s, so nothing is swept",
                    sweep->shipped.timed_out ? "ran past --timeout" : "was killed by a signal");
    if (sweep->shipped.status)
        log_line("the program as shipped ends with status %d", WEXITSTATUS(sweep->shipped.status));
    injection_set(SETTING_PTX_TO, NULL);
    injection_set(SETTING_CUBINS_FROM, sweep->build ? NULL : sweep->folder);
    injection_set(SETTING_SASS, "never"); /* The counters give a variant's traffic, far quicker. */
    return sweep_plan_make(&sweep->plan, sweep->database, sweep->build ? NULL : sweep->folder,
                           sweep->given.count ? &sweep->given : NULL, why);
}

/* Why a run cannot be compared with the program as shipped. Empty if it can. */
static struct reason fault_of(const struct sweep *sweep, struct child_result result) {
    struct reason fault = {0};
    if (result.timed_out)
        reason_set(&fault, REASON_RUN_TIMED_OUT);
    else if (WIFSIGNALED(result.status))
        reason_format(&fault, "the run was killed by signal %d", WTERMSIG(result.status));
    else if (result.status != sweep->shipped.status)
        reason_format(&fault, "the run's exit status changed to %d", WEXITSTATUS(result.status));
    return fault;
}

static struct cell sentence_cell(const struct reason *reason) {
    return cell_text(*reason->text ? reason->text : NULL);
}

static struct cell code_cell(const struct reason *reason) {
    return cell_text(*reason->text ? reason_code_name(reason->code) : NULL);
}

/* Makes the table `sentences`, with the reasons that sweep_store.sql finds by itself. */
static bool store_sentences(sqlite3 *database, struct reason *why) {
    static const enum reason_code codes[] = {REASON_VARIANT_NOT_RUN, REASON_OTHER_LAUNCHES,
                                             REASON_LIMIT_IGNORED, REASON_SAME_CODE};
    struct table sentences = table_with_columns("code sentence");
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        table_add_row(&sentences, (struct cell[]){cell_text(reason_code_name(codes[i])),
                                                  cell_text(explain(codes[i])->sentence)});
    bool stored = table_store(&sentences, database, "sentences", why);
    table_clear(&sentences);
    return stored;
}

/* Saves the variant with the runs of `recorded`, which is NULL if there was nothing to run. */
static bool store_variant(struct sweep *sweep, struct variant variant,
                          struct recorded_run *recorded, struct reason *why) {
    struct reason fault = fault_of(sweep, recorded ? recorded->child : sweep->shipped);
    struct table earlier = {0};
    struct table tried = table_with_columns(
        "shipped_key key variant register_limit reason reason_code fault fault_code");
    FOR_EACH (kernel, sweep->plan.kernels)
        if (sweep_plan_limit(kernel, variant))
            table_add_row(&tried, (struct cell[]){*row_cell(kernel->facts, "kernel_key"),
                                                  cell_integer(kernel->key),
                                                  cell_text(variant_names[variant.kind]),
                                                  cell_integer(sweep_plan_limit(kernel, variant)),
                                                  sentence_cell(&kernel->reason),
                                                  code_cell(&kernel->reason), sentence_cell(&fault),
                                                  code_cell(&fault)});
    bool stored =
        table_query(&earlier, sweep->database, "SELECT max(run_id) AS runs FROM runs", 0, why) &&
        (!recorded || recorded_run_merge(recorded, sweep->database, MERGE_RUNS, why)) &&
        table_store(&tried, sweep->database, "tried", why) &&
        store_sentences(sweep->database, why) &&
        table_query(&tried, sweep->database, sweep_store_sql,
                    row_integer((struct row){&earlier, 0}, "runs"), why) &&
        save(sweep, why);
    table_clear(&earlier);
    table_clear(&tried);
    return stored;
}

static void announce(const struct sweep *sweep, struct variant variant, int number) {
    int count = 2 + sweep->plan.steps + sweep->spills_to_shared;
    if (variant.kind == VARIANT_LIMIT && sweep->given.count)
        log_line("run %d of %d: at most %d registers", number, count,
                 sweep->given.at[variant.step]);
    else if (variant.kind == VARIANT_LIMIT)
        log_line("run %d of %d: occupancy step %d", number, count, variant.step + 1);
    else
        log_line("run %d of %d: %s", number, count,
                 variant.kind == VARIANT_CONTROL ? "the control, with no change"
                                                 : "spills in shared memory");
}

static bool run_variant(struct sweep *sweep, struct variant variant, int number,
                        struct reason *why) {
    if (child_interruption())
        return true;
    announce(sweep, variant, number);
    folder_empty(sweep->folder);
    bool is_worth_running =
        sweep->build
            ? sweep_variant_build(&sweep->plan, variant, sweep->build, first_limit_ns(sweep))
            : sweep_variant_compile(&sweep->plan, variant, sweep->folder);
    if (child_interruption())
        return true;
    if (!is_worth_running)
        return store_variant(sweep, variant, NULL, why);
    int64_t limit_ns = sweep->timeout_seconds
                           ? first_limit_ns(sweep)
                           : SPARE_SECONDS * SECOND + SLOWEST_RATIO * sweep->shipped.elapsed_ns;
    struct recorded_run recorded;
    if (!recorded_run_execute(&recorded, sweep->command,
                              (struct child_options){.limit_ns = limit_ns}, sweep->output.path,
                              why))
        return false;
    /* A run that the user has cut short is dropped. */
    bool done = child_interruption() || store_variant(sweep, variant, &recorded, why);
    recorded_run_end(&recorded, done);
    return done;
}

static bool run_all(struct sweep *sweep, struct reason *why) {
    int number = 2;
    bool done = run_as_shipped(sweep, why) &&
                run_variant(sweep, (struct variant){VARIANT_CONTROL, 0}, number++, why);
    for (int step = 0; done && step < sweep->plan.steps; step++)
        done = run_variant(sweep, (struct variant){VARIANT_LIMIT, step}, number++, why);
    if (done && sweep->spills_to_shared)
        done = run_variant(sweep, (struct variant){VARIANT_SMEM_SPILL, 0}, number, why);
    if (done)
        log_line("%swrote %s%s", child_interruption() ? "interrupted; " : "", sweep->output.path,
                 sweep->build ? "; the program is now built with the last limit" : "");
    return done;
}

static bool read_flags(struct sweep *sweep, const struct invocation *invocation,
                       struct reason *why) {
    const char *limits = verb_flag(invocation, "regs");
    sweep->command = invocation->operands;
    sweep->build = verb_flag(invocation, "build");
    sweep->spills_to_shared = verb_flag(invocation, "smem-spill");
    if (sweep->build && !strstr(sweep->build, "{}"))
        return fail(why, "--build: '%s' has no {} for the limit", sweep->build);
    if (sweep->build && sweep->spills_to_shared)
        return fail(why, "--smem-spill changes PTX, so it does not go with --build");
    return (!limits || sweep_plan_parse_limits(limits, &sweep->given, why)) &&
           verb_number(invocation, "timeout", 1, 1000000, &sweep->timeout_seconds, why);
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
    .summary = "measure other register limits, with no rebuild",
    .details =
        "Runs the program as shipped, then recompiled from its PTX with no change, and then once\n"
        "for each limit. --kernel narrows it. Ctrl-C keeps the finished runs.",
    .flags =
        (const struct flag[]){
            {"regs", 0, "N,N,...",
             "the limits; by default those at which each kernel's occupancy steps"},
            {"build", 0, "COMMAND",
             "rebuild with this shell command, with {} for the limit; needs no PTX"},
            {"smem-spill", 0, NULL, "add a variant that spills to shared memory (CUDA 13)"},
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
