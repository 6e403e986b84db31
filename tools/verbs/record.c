/* `spillscope record`: runs a program under the library, saves one recording of all its
 * processes, and prints the report. */
#include <limits.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/settings.h"
#include "schema/store.h"
#include "tools/common/memory.h"
#include "tools/process/injection.h"
#include "tools/process/recorded_run.h"
#include "tools/verbs/report.h"

/* A recording of a command that the library saw nothing of. */
static sqlite3 *record_nothing(char *const *command, struct reason *why) {
    struct run_record run;
    memory_check(run_record_start(&run, "record", command));
    run.complete = true;
    run.pid = UNKNOWN;
    struct store *store = store_create(why);
    if (store) {
        store_put_run(store, &run);
        store_put_note(store, "no process used CUDA with the library loaded");
    }
    run_record_clear(&run);
    return store ? store_finish(store, why) : NULL;
}

static sqlite3 *save_first_run(struct recorded_run *recorded, char *const *command,
                               struct output *output, struct reason *why) {
    sqlite3 *database = database_create(why);
    bool saved = database && recorded_run_merge(recorded, database, MERGE_RUNS, why);
    if (saved && !recorded->parts) {
        sqlite3_close(database);
        saved = (database = record_nothing(command, why)) != NULL;
    }
    if (saved && output_save(output, database, why))
        return database;
    sqlite3_close(database);
    return NULL;
}

static bool rerun(char *const *command, sqlite3 *database, struct output *output,
                  struct child_result *result, struct reason *why) {
    char *earlier = files_absolute(output->path, why);
    if (!earlier)
        return false;
    injection_set(SETTING_RERUN_OF, earlier);
    free(earlier);
    log_line("running the program again, for what it launches too rarely");
    struct recorded_run recorded;
    if (!recorded_run_execute(&recorded, command, (struct child_options){0}, output->path, why))
        return false;
    *result = recorded.child;
    bool saved = recorded_run_merge(&recorded, database, MERGE_RERUN, why) &&
                 output_save(output, database, why);
    recorded_run_end(&recorded, saved);
    return saved;
}

static int run(const struct invocation *invocation) {
    char *const *command = invocation->operands;
    struct output output;
    struct recorded_run recorded;
    struct reason why;
    if (!injection_prepare(invocation, &output, &why) ||
        !recorded_run_execute(&recorded, command, (struct child_options){0}, output.path, &why)) {
        free(output.path);
        return verb_refuse(&why);
    }
    sqlite3 *database = save_first_run(&recorded, command, &output, &why);
    bool done = database != NULL;
    recorded_run_end(&recorded, done);
    struct child_result result = recorded.child;
    if (done && verb_flag(invocation, "rerun") && recorded.parts) {
        if (result.status || child_interruption())
            log_line("the program failed or was interrupted, so it is not run again");
        else
            done = rerun(command, database, &output, &result, &why);
    }
    if (database)
        log_line("wrote %s", output.path);
    if (done)
        done = report_print_new(invocation, database, output.path, &why);
    else
        sqlite3_close(database);
    free(output.path);
    int status = done ? STATUS_FINE : verb_refuse(&why);
    return result.status ? child_pass_on(result.status) : status;
}

const struct verb record_verb = {
    .name = "record",
    .operands = "-- PROGRAM [ARGUMENT...]",
    .summary = "run a program, record its kernels, and print the report",
    .details =
        "Runs the program unmodified, and merges all of its processes that use CUDA into one\n"
        "recording. The exit status is the program's own. Each option from --output to --cupti\n"
        "is also a variable, such as SPILLSCOPE_DEADLINE_MS.",
    .flags =
        (const struct flag[]){
            {"rerun", 0, NULL,
             "run the program twice, for kernels launched fewer than three times"},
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
