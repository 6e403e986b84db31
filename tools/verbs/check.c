/* `spillscope check`: applies limits and a baseline to a recording, and gives the outcome as its
 * exit status. The rules are in check.sql. */
#include <limits.h>

#include "schema/records.h"
#include "tools/compare/allow_list.h"
#include "tools/compare/comparison.h"
#include "tools/print/label_column.h"
#include "tools/print/quantity.h"

extern const char check_sql[];

enum { LABEL_WIDTH = 60 };

/* In the order of the columns of `limits`. */
static const char *const limit_flags[] = {"max-spills",    "max-stack",   "max-registers",
                                          "min-occupancy", "max-time-us", "max-slowdown"};

/* Each takes the value, and then the bound. */
static const struct {
    const char *rule, *sentence;
    struct quantity (*style)(double);
} wordings[] = {
    {"spill_sites", "it has %s spill sites, up from %s", quantity_count},
    {"stack_bytes", "its stack is %s, up from %s", quantity_bytes},
    {"new_spills", "it is new, and has %s spill sites%.0s", quantity_count},
    {"local_traffic", "its local traffic is %s a launch, up from %s", quantity_count},
    {"max_slowdown", "it takes %s, up from %s", quantity_time},
    {"max_spills", "it executes %s spills a launch, over the limit of %s", quantity_count},
    {"max_stack", "its stack is %s, over the limit of %s", quantity_bytes},
    {"max_registers", "it has %s registers, over the limit of %s", quantity_count},
    {"min_occupancy", "its achieved occupancy is %s, under the limit of %s", quantity_percent},
    {"max_time", "it takes %s, over the limit of %s", quantity_time},
};

static bool read_limits(const struct invocation *invocation, struct table *limits,
                        struct reason *why) {
    bool has_baseline = verb_flag(invocation, "baseline");
    bool has_rule = has_baseline;
    struct cell cells[COUNT_OF(limit_flags) + 1] = {cell_integer(has_baseline)};
    for (size_t i = 0; i < COUNT_OF(limit_flags); i++) {
        long number = UNKNOWN;
        if (!verb_number(invocation, limit_flags[i], 0, LONG_MAX / 1000, &number, why))
            return false;
        cells[i + 1] = cell_integer(number);
        has_rule |= number != UNKNOWN;
    }
    *limits = table_with_columns(
        "has_baseline max_spills max_stack max_registers min_occupancy max_time_us max_slowdown");
    table_add_row(limits, cells);
    if (!has_baseline && (verb_flag(invocation, "max-slowdown") || verb_flag(invocation, "match")))
        return fail(why, "--max-slowdown and --match need --baseline");
    return has_rule || fail(why, "there is nothing to check; give --baseline or a limit");
}

static void print_regression(enum format format, struct row row) {
    struct reason what = {.text = "its stack has become unbounded"};
    bool is_unbounded =
        row_is(row, "rule", "stack_bytes") && row_number(row, "value") <= row_number(row, "bound");
    for (size_t i = 0; !is_unbounded && i < COUNT_OF(wordings); i++)
        if (row_is(row, "rule", wordings[i].rule))
            reason_format(&what, wordings[i].sentence,
                          wordings[i].style(row_number(row, "value")).text,
                          wordings[i].style(row_number(row, "bound")).text);
    print_item(format, "%s (%s) regressed: %s%s%s%s%s.", row_text(row, "_label"),
               row_text(row, "kernel_id"), what.text, row_has(row, "cause") ? "; cause: " : "",
               row_text(row, "cause"), row_has(row, "line") ? " at " : "", row_text(row, "line"));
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

static int print_findings(const struct recording *recording, const struct table *findings) {
    enum format format = recording->format;
    size_t regressions = count_kernels(findings, "regression");
    size_t unchecked = count_kernels(findings, "lacks_figure");
    if (print_is_data(format))
        print_table(format, findings, NULL, 0);
    label_column(findings, findings->rows, "kernel", "_hint", "_label", LABEL_WIDTH);
    FOR_ROWS (row, findings) {
        if (row_is(row, "status", "regression"))
            print_regression(format, row);
        else if (row_is(row, "rule", "skipped"))
            print_item(format, "%s cannot be checked: %s.", row_text(row, "_label"),
                       row_text(row, "reason"));
        else if (row_has(row, "kernel"))
            print_item(format, "%s (%s) cannot be checked for %s: %s.", row_text(row, "_label"),
                       row_text(row, "kernel_id"), row_text(row, "rule"), row_text(row, "reason"));
        else
            print_item(format, "It cannot pass: %s.", row_text(row, "reason"));
    }
    if (findings->rows)
        print_gap(format);
    print_line(format, "%s: %zu kernel%s regressed, %zu could not be checked.",
               regressions      ? "Failed"
               : findings->rows ? "Undecided"
                                : "Passed",
               regressions, regressions == 1 ? "" : "s", unchecked);
    return regressions ? STATUS_FAILED : findings->rows ? STATUS_LACKS_FIGURE : STATUS_FINE;
}

static int run(const struct invocation *invocation) {
    struct recording recording = {0};
    struct table table = {0};
    struct reason why;
    bool checked = read_limits(invocation, &table, &why) &&
                   comparison_open(&recording, verb_flag(invocation, "baseline"),
                                   invocation->operands[0], invocation, &why) &&
                   table_store(&table, recording.database, "limits", &why) &&
                   allow_list_register(recording.database, invocation, &why) &&
                   recording_query(&recording, &table, check_sql, 0, &why);
    int status = checked ? print_findings(&recording, &table) : verb_refuse(&why);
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
            {"max-spills", 0, "N", "executed spill loads and stores a launch"},
            {"max-stack", 0, "BYTES", "stack for each thread"},
            {"max-registers", 0, "N", "registers for each thread"},
            {"min-occupancy", 0, "PERCENT", "achieved occupancy"},
            {"max-time-us", 0, "N", "mean time a launch"},
            {"max-slowdown", 0, "PERCENT", "growth of the mean time over the baseline's"},
            {"allow", 0, "KERNEL", "leave out this id, name or shell pattern; may be repeated"},
            {"allow-list", 0, "FILE", "the same, one a line; # starts a comment line"},
            FLAG_MATCH,
            {0}},
    .least_operands = 1,
    .most_operands = 1,
    .prints_tables = true,
    .run = run,
};
