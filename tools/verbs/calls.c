/* `spillscope calls`: lists each kernel's calls with their counts, and its callees by registers. */
#include "tools/print/label_column.h"
#include "tools/recording/summary.h"

extern const char calls_sql[], calls_each_sql[], calls_together_sql[], calls_rows_sql[],
    calls_registers_sql[], calls_missing_sql[];

enum { OWN_CALLS, HELPER_CALLS, ALL_CALLS };
enum { FUNCTION_WIDTH = 24 };

static const struct column call_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_run", "run", STYLE_PLAIN, true},
    {"_device", "GPU", STYLE_PLAIN, true},
    {"_spread", "spread", STYLE_PERCENT, true},
    {"_slowest", "slowest", STYLE_PLAIN, true},
    {"_caller", "caller", STYLE_PLAIN, false},
    {"_callee", "callee", STYLE_PLAIN, false},
    {"kind", "kind", STYLE_PLAIN, false},
    {"sites", "sites", STYLE_COUNT, false},
    {"calls", "calls", STYLE_COUNT, false},
    {"_most_calls", "at most", STYLE_COUNT, true},
    {"_est_calls", "est. calls", STYLE_COUNT, true},
    {"_instructions", "instr.", STYLE_COUNT, true},
    {"_accesses", "local", STYLE_COUNT, true},
    {"caller_saved_bytes", "caller saves", STYLE_BYTES, false},
    {"callee_saved_bytes", "callee saves", STYLE_BYTES, false},
    {0},
};

static const struct column register_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"kernel_registers", "its regs", STYLE_PLAIN, false},
    {"_callee", "callee", STYLE_PLAIN, false},
    {"registers", "regs", STYLE_PLAIN, false},
    {"frame_bytes", "frame", STYLE_BYTES, false},
    {0},
};

static bool print_calls(const struct recording *recording, int which, const char *heading,
                        struct reason *why) {
    struct table calls = {0};
    bool read = recording_query(recording, &calls, calls_rows_sql, which, why);
    if (read && (calls.rows || which == ALL_CALLS)) {
        label_column(&calls, recording->rows, "caller", NULL, "_caller", FUNCTION_WIDTH);
        label_column(&calls, recording->rows, "callee", NULL, "_callee", FUNCTION_WIDTH);
        if (which == HELPER_CALLS)
            print_heading(recording->format, heading);
        else
            print_line(recording->format, "%s", heading);
        if (which == OWN_CALLS)
            print_gap(recording->format);
        recording_print_kernels(recording, &calls, call_columns);
    } else if (read && which == OWN_CALLS) {
        print_line(recording->format, "No device function is called, helpers aside.");
    }
    table_clear(&calls);
    return read;
}

static bool print_registers(const struct recording *recording, bool always, struct reason *why) {
    struct table callees = {0};
    bool read = recording_query(recording, &callees, calls_registers_sql, 0, why);
    if (read && (callees.rows || always)) {
        label_column(&callees, recording->rows, "callee", NULL, "_callee",
                     2 * (size_t)FUNCTION_WIDTH);
        print_heading(
            recording->format,
            "Reachable callees by registers: a kernel gets the largest count, run or not");
        recording_print_kernels(recording, &callees, register_columns);
    }
    table_clear(&callees);
    return read;
}

static bool print_reasons(const struct recording *recording, struct reason *why) {
    struct table reasons = {0};
    bool read = recording_query(recording, &reasons, calls_missing_sql, 0, why);
    if (reasons.rows)
        print_gap(recording->format);
    FOR_ROWS (row, &reasons)
        print_item(recording->format, "Calls with a dash are not counted: %s.",
                   row_text(row, "reason"));
    table_clear(&reasons);
    return read;
}

/* Makes `listed`. People get several runs as one, unless they ask otherwise. */
static bool list_calls(const struct recording *recording, bool by_run, struct reason *why) {
    struct table runs = {0};
    bool read = recording_query(recording, &runs, calls_sql, 0, why) &&
                recording_query(recording, &runs, "SELECT * FROM shipped_runs LIMIT 2", 0, why);
    if (by_run || runs.rows < 2 || print_is_data(recording->format))
        read = read && recording_query(recording, &runs, calls_each_sql, 0, why);
    else
        read = read && summary_make(recording, false, why) &&
               recording_query(recording, &runs, calls_together_sql, 0, why);
    table_clear(&runs);
    return read;
}

static bool print_all(const struct recording *recording, const struct invocation *invocation,
                      struct reason *why) {
    if (!summary_make_namesakes(recording, why))
        return false;
    if (verb_flag(invocation, "registers"))
        return print_registers(recording, true, why);
    bool read = list_calls(recording, verb_flag(invocation, "by-run"), why);
    if (print_is_data(recording->format))
        return read && print_calls(recording, ALL_CALLS, "", why);
    return read &&
           print_calls(
               recording, OWN_CALLS,
               "Calls per launch, in warps. Per call: the callee's own instructions and local "
               "accesses, and the bytes saved.",
               why) &&
           print_calls(recording, HELPER_CALLS,
                       "Helpers: the toolkit's division, square root and the like", why) &&
           print_registers(recording, false, why) && print_reasons(recording, why);
}

static int run(const struct invocation *invocation) {
    struct recording recording;
    struct reason why;
    if (!recording_open(&recording, invocation, &why))
        return verb_refuse(&why);
    bool printed = print_all(&recording, invocation, &why);
    recording_close(&recording);
    return printed ? STATUS_FINE : verb_refuse(&why);
}

const struct verb calls_verb = {
    .name = "calls",
    .operands = "RECORDING [KERNEL]",
    .summary = "caller, callee, count and cost",
    .details =
        "Lists the device-function calls of each kernel. An indirect call with several possible\n"
        "callees has none; they follow it, with the kind indirect_target.",
    .flags = (const struct flag[]){FLAG_ALL,
                                   {"registers", 0, NULL, "only the callees by registers (-rdc)"},
                                   FLAG_BY_RUN,
                                   {0}},
    .least_operands = 1,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
