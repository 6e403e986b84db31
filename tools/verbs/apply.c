/* `spillscope apply`: becomes a program that has the library load a sweep's winners. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "schema/database.h"
#include "tools/process/injection.h"

extern const char apply_sql[];

/* A mistake is found here, where it costs no run. */
static bool check_has_winners(const char *path, bool takes_unverified, struct reason *why) {
    sqlite3 *database = database_open(path, why);
    struct table counts = {0};
    struct row row = {&counts, 0};
    bool has_any =
        database && table_query(&counts, database, apply_sql, 0, why) &&
        (row_integer(row, "is_sweep") ||
         fail(why, "%s is no sweep; 'spillscope sweep' makes one", path)) &&
        (row_integer(row, "images") ||
         fail(why,
              "%s has nothing to apply: the sweep had no winner, was interrupted, used --build, or "
              "was made by release 0.1.0",
              path)) &&
        (row_integer(row, "verified_images") || takes_unverified ||
         fail(why,
              "no winner in %s is known to keep the program's results. Only a replay "
              "compares them, and --unverified takes the risk",
              path));
    table_clear(&counts);
    sqlite3_close(database);
    return has_any;
}

static int run(const struct invocation *invocation) {
    char *const *command = invocation->operands + 1;
    bool takes_unverified = verb_flag(invocation, "unverified");
    bool has_nvtx_tool = getenv("NVTX_INJECTION64_PATH");
    struct reason why;
    char *path = NULL;
    command += strcmp(*command, "--") == 0;
    if ((*command || fail(&why, "there is no program after --")) &&
        check_has_winners(invocation->operands[0], takes_unverified, &why) &&
        (path = files_absolute(invocation->operands[0], &why)) && injection_add_library(&why)) {
        if (!has_nvtx_tool) /* Ranges would cost time, and nothing is recorded. */
            unsetenv("NVTX_INJECTION64_PATH");
        injection_set(SETTING_APPLY, path);
        injection_set(SETTING_APPLY_UNVERIFIED, takes_unverified ? "1" : NULL);
        execvp(*command, command);
        reason_format(&why, "cannot start %s: %s", *command, strerror(errno));
    }
    free(path);
    return verb_refuse(&why);
}

const struct verb apply_verb = {
    .name = "apply",
    .operands = "SWEEP -- PROGRAM [ARGUMENT...]",
    .summary = "run a program with a sweep's winners, with no rebuild",
    .details =
        "Loads the images that the sweep timed last in place of the program's own, and records\n"
        "nothing. Other code, or another GPU, runs as shipped. The file holds code: trust it as\n"
        "you would a program. SPILLSCOPE_APPLY=SWEEP does the same for the library.",
    .flags =
        (const struct flag[]){
            {"unverified", 0, NULL, "also winners that are not known to write the same bits"}, {0}},
    .least_operands = 2,
    .most_operands = INT_MAX,
    .run = run,
};
