/* `spillscope check`: applies limits and a baseline to a recording, and gives the outcome as its
 * exit status. The rules are in check.sql. */
#include <limits.h>
#include <stdlib.h>

#include "base/log.h"
#include "tools/compare/allow_list.h"
#include "tools/compare/comparison.h"
#include "tools/compare/findings.h"
#include "tools/compare/repository.h"
#include "tools/compare/sarif.h"
#include "tools/print/label_column.h"

extern const char check_sql[];

enum { LABEL_WIDTH = 60 };

/* In the order of the columns of `limits`. */
static const char *const limit_flags[] = {"max-spills",    "max-stack",   "max-registers",
                                          "min-occupancy", "max-time-us", "max-slowdown"};

static bool is_sarif(const struct invocation *invocation) {
    const char *format = verb_flag(invocation, "format");
    return format && strcmp(format, "sarif") == 0;
}

static bool read_limit(const struct invocation *invocation, const char *flag, struct cell *limit,
                       struct reason *why) {
    const char *text = verb_flag(invocation, flag);
    double number = -1;
    if (!verb_amount(invocation, flag, LONG_MAX / 1000, &number, why))
        return false;
    *limit = cell_integer((int64_t)number);
    if (limit->real != number)
        *limit = (struct cell){SQLITE_FLOAT, 0, number, NULL};
    /* One warp is over 1% already, so this limit could never fail. */
    if (strcmp(flag, "min-occupancy") == 0 && number > 0 && number < 1 && !strchr(text, '%'))
        log_line("--%s %s is %g%%, which every kernel reaches; did you mean %g%%?", flag, text,
                 number, 100 * number);
    return true;
}

static bool read_limits(const struct invocation *invocation, struct table *limits,
                        struct reason *why) {
    bool has_baseline = verb_flag(invocation, "baseline");
    bool is_strict = verb_flag(invocation, "strict");
    bool has_rule = has_baseline;
    struct cell cells[COUNT_OF(limit_flags) + 2] = {cell_integer(has_baseline),
                                                    cell_integer(is_strict)};
    for (size_t i = 0; i < COUNT_OF(limit_flags); i++) {
        if (!read_limit(invocation, limit_flags[i], &cells[i + 2], why))
            return false;
        has_rule |= cells[i + 2].type != SQLITE_NULL;
    }
    *limits = table_with_columns("has_baseline is_strict max_spills max_stack max_registers "
                                 "min_occupancy max_time_us max_slowdown");
    table_add_row(limits, cells);
    if (!has_baseline && (verb_flag(invocation, "max-slowdown") || verb_flag(invocation, "match")))
        return fail(why, "--max-slowdown and --match need --baseline");
    if (!has_baseline && is_strict)
        return fail(why, "--strict needs --baseline");
    if (verb_flag(invocation, "source-dir") && !is_sarif(invocation))
        return fail(why, "--source-dir needs --format sarif");
    return has_rule || fail(why, "there is nothing to check; give --baseline or a limit");
}

/* A kernel's findings of one status are next to each other. A skipped kernel has one, and no id. */
static size_t count_kernels(const struct table *findings, const char *status) {
    size_t count = 0;
    const char *last = "";
    FOR_ROWS (row, findings)
        if (row_is(row, "status", status) && row_has(row, "kernel")) {
            count += !row_has(row, "kernel_id") || !row_is(row, "kernel_id", last);
            last = row_text(row, "kernel_id");
        }
    return count;
}

static void print_for_people(enum format format, const struct table *findings) {
    size_t regressions = count_kernels(findings, "regression");
    FOR_ROWS (row, findings) {
        char *sentence = findings_sentence(row);
        print_item(format, "%s", sentence);
        free(sentence);
    }
    if (findings->rows)
        print_gap(format);
    print_line(format, "%s: %zu kernel%s regressed, %zu could not be checked.",
               regressions      ? "Failed"
               : findings->rows ? "Undecided"
                                : "Passed",
               regressions, regressions == 1 ? "" : "s", count_kernels(findings, "lacks_figure"));
}

/* `root` is NULL unless the format is SARIF. Returns the exit status. */
static int print_findings(const struct recording *recording, const struct table *findings,
                          const char *root) {
    int status = count_kernels(findings, "regression") ? STATUS_FAILED
                 : findings->rows                      ? STATUS_LACKS_FIGURE
                                                       : STATUS_FINE;
    if (print_is_data(recording->format)) {
        print_table(recording->format, findings, NULL, 0);
        return status;
    }
    label_column(findings, findings->rows, "kernel", "_hint", "_label", LABEL_WIDTH);
    if (root)
        sarif_print(findings, root, recording->path, status);
    else
        print_for_people(recording->format, findings);
    return status;
}

static int run(const struct invocation *invocation) {
    struct recording recording = {0};
    struct table table = {0};
    struct reason why;
    char *root = NULL;
    bool checked = read_limits(invocation, &table, &why) &&
                   (!is_sarif(invocation) ||
                    (root = repository_root(verb_flag(invocation, "source-dir"), &why))) &&
                   comparison_open(&recording, verb_flag(invocation, "baseline"),
                                   invocation->operands[0], invocation, &why) &&
                   table_store(&table, recording.database, "limits", &why) &&
                   allow_list_register(&recording, invocation, &why) &&
                   recording_query(&recording, &table, check_sql, 0, &why);
    int status = checked ? print_findings(&recording, &table, root) : verb_refuse(&why);
    free(root);
    table_clear(&table);
    recording_close(&recording);
    return status;
}

const struct verb check_verb = {
    .name = "check",
    .operands = "RECORDING",
    .summary = "a gate for CI, on a recording or on the output of inspect",
    .details =
        "Against a baseline, a kernel regresses if its spill sites or its stack grow, if it is new\n"
        "and spills, or if its recorded local traffic grows by over 5%. The status is 1 for a\n"
        "regression, and otherwise 3 if a rule lacks a figure, if inspect skipped a kernel,\n"
        "or if no kernel was paired with the baseline.",
    .flags =
        (const struct flag[]){
            {"baseline", 'b', "RECORDING", "what to compare with"},
            {"strict", 0, NULL,
             "also fail on more sites in loops, an occupancy step, a new stack or serialised wgmma"},
            {"max-spills", 0, "N", "executed spill loads and stores a launch"},
            {"max-stack", 0, "BYTES", "stack for each thread"},
            {"max-registers", 0, "N", "registers for each thread"},
            {"min-occupancy", 0, "PERCENT", "achieved occupancy"},
            {"max-time-us", 0, "US", "mean time a launch, such as 50 or 2ms"},
            {"max-slowdown", 0, "PERCENT", "growth of the mean time over the baseline's"},
            {"allow", 0, "KERNEL", "leave out this id, name or shell pattern; may be repeated"},
            {"allow-list", 0, "FILE", "the same, one a line; # starts a comment"},
            FLAG_MATCH,
            {"source-dir", 0, "FOLDER",
             "where paths in SARIF start; by default the git repository's root"},
            {0}},
    .least_operands = 1,
    .most_operands = 1,
    .prints_tables = true,
    .own_format = "sarif",
    .run = run,
};
