#include "tools/verbs/report.h"

#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/label_column.h"
#include "tools/print/quantity.h"
#include "tools/recording/summary.h"
#include "tools/sweep/sweep_report.h"
#include "tools/verbs/report_origins.h"

extern const char overview_sql[], losses_sql[], sampled_sql[], report_sql[], remarks_sql[],
    reservation_sql[], report_namesakes_sql[], report_origins_sql[];

enum { LONGEST_COMMAND = 60, LABEL_IN_PROSE = 40, USUAL_NAMESAKES = 6 };

static const struct column loss_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_from", "from", STYLE_PLAIN, true},
    {"est_lost_ns", "est. lost", STYLE_TIME, false},
    {"est_lost_pct", "of its time", STYLE_PERCENT, false},
    {"of_all_pct", "of all", STYLE_PERCENT, false},
    {"_cause", "main cause", STYLE_PLAIN, false},
    {0},
};

static const struct column sampled_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_from", "from", STYLE_PLAIN, true},
    {"gpu_time_pct", "time", STYLE_PERCENT, false},
    {"samples", "samples", STYLE_COUNT, false},
    {"stall_pct", "share", STYLE_PERCENT, false},
    {"est_calls", "est. calls", STYLE_COUNT, true},
    {"_cause", "main cause", STYLE_PLAIN, false},
    {0},
};

static const struct column run_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_from", "from", STYLE_PLAIN, true},
    {"_range", "NVTX range", STYLE_PLAIN, true},
    {"_run", "run", STYLE_PLAIN, true},
    {"_device", "GPU", STYLE_PLAIN, true},
    {"gpu_time_pct", "time", STYLE_PERCENT, false},
    {"launches", "launches", STYLE_COUNT, false},
    {"timed_launches", "timed", STYLE_COUNT, false},
    {"mean_ns", "mean", STYLE_TIME, false},
    {"_spread", "spread", STYLE_PERCENT, true},
    {"_slowest", "slowest", STYLE_PLAIN, true},
    {"registers", "regs", STYLE_PLAIN, false},
    {"_stack", "stack", STYLE_FIGURE, false},
    {"_occupancy", "occ/max", STYLE_FIGURE, false},
    {"local_loads", "loads", STYLE_COUNT, false},
    {"local_stores", "stores", STYLE_COUNT, false},
    {"calls", "calls", STYLE_COUNT, false},
    {"verdict", "verdict", STYLE_VERDICT, false},
    {0},
};

static const struct column static_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"_from", "from", STYLE_PLAIN, true},
    {"gpu_time_pct", "time", STYLE_PERCENT, true},
    {"launches", "launches", STYLE_COUNT, true},
    {"mean_ns", "mean", STYLE_TIME, true},
    {"registers", "regs", STYLE_PLAIN, false},
    {"_stack", "stack", STYLE_FIGURE, false},
    {"theoretical_occupancy", "max occ", STYLE_PERCENT, true},
    {"achieved_occupancy", "occ", STYLE_PERCENT, true},
    {"sites", "local sites", STYLE_COUNT, false},
    {"sites_in_loops", "in loops", STYLE_COUNT, false},
    {"_run_cause", "main cause", STYLE_PLAIN, true},
    {"_sites_cause", "most sites", STYLE_PLAIN, true},
    {"verdict", "verdict", STYLE_VERDICT, false},
    {0},
};

static const struct column namesake_columns[] = {
    {"kernel_id", "id", STYLE_PLAIN, false},      {"_label", "kernel", STYLE_PLAIN, false},
    {"warps", "warps", STYLE_PLAIN, false},       {"shared_bytes", "shared", STYLE_BYTES, false},
    {"registers", "regs", STYLE_PLAIN, false},    {"blocks", "blocks", STYLE_COUNT, false},
    {"launches", "launches", STYLE_COUNT, false}, {"mean_ns", "mean", STYLE_TIME, false},
    {"_choice", "", STYLE_PLAIN, true},           {0},
};

struct report {
    struct table overview, losses, sampled, kernels, namesakes, origins, remarks, reservation;
};

static const char *plural(double count) {
    return count == 1 ? "" : "s";
}

static void print_title(enum format format, struct row overview) {
    const char *command = row_text(overview, "command");
    const char *cut = strlen(command) > LONGEST_COMMAND ? ".." : "";
    double kernels = row_number(overview, "kernels");
    double launches = row_number(overview, "launches");
    if (row_number(overview, "is_static") && !kernels) {
        print_line(format,
                   "%.*s%s: no kernel; the code that was read has only data or device functions",
                   LONGEST_COMMAND, command, cut);
        return;
    }
    if (row_number(overview, "is_static")) {
        print_line(format, "%.*s%s: %.0f kernel%s for %s", LONGEST_COMMAND, command, cut, kernels,
                   plural(kernels), row_text(overview, "architectures"));
        return;
    }
    if (row_number(overview, "runs") > 1)
        print_line(format, "%.0f runs; the first:", row_number(overview, "runs"));
    if (!kernels) {
        print_line(format, "%.*s%s: no kernel was launched", LONGEST_COMMAND, command, cut);
        return;
    }
    print_line(
        format, "%.*s%s: %.0f kernel%s, %s launch%s, %s on %s", LONGEST_COMMAND, command, cut,
        kernels, plural(kernels), quantity_count(launches).text, launches == 1 ? "" : "es",
        row_has(overview, "est_total_ns") ? quantity_time(row_number(overview, "est_total_ns")).text
                                          : "not timed,",
        row_text(overview, "devices"));
}

static void print_reservation(enum format format, const struct table *reservation) {
    label_column(reservation, 1, "kernel", NULL, "_label", LABEL_IN_PROSE);
    FOR_ROWS (row, reservation) {
        bool is_raised = row_number(row, "stack_bytes") > 1024;
        print_item(format, "Stacks reserve %s of device memory: %s for each of %s threads%s%s.",
                   quantity_bytes(row_number(row, "bytes")).text,
                   quantity_bytes(row_number(row, "per_thread")).text,
                   quantity_count(row_number(row, "threads")).text,
                   is_raised ? "; the largest is that of " : "",
                   is_raised ? row_text(row, "_label") : "");
    }
}

static void print_next_step(const struct recording *recording, struct row kernel) {
    if (recording->is_unsaved) {
        print_item(recording->format,
                   "For causes, lines and advice, add -o FILE, and then: spillscope show FILE %s",
                   row_text(kernel, "kernel_id"));
        return;
    }
    char *path = memory_need(text_shell_line((char *[]){(char *)recording->path, NULL}));
    print_item(recording->format, "For causes, lines and advice: spillscope show %s %s", path,
               row_text(kernel, "kernel_id"));
    free(path);
}

/* The kernel to look at first: a vendor's only if there is no other. Its table is NULL if there is
 * none. */
static struct row first_suspect(const struct report *report, bool is_static) {
    const struct table *tables[] = {&report->losses, &report->sampled, &report->kernels};
    struct row of_vendor = {0};
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        FOR_ROWS (kernel, tables[i]) {
            if (kernel.table == &report->kernels && !(is_static && row_has(kernel, "_cause")))
                continue;
            if (!row_has(kernel, "vendor"))
                return kernel;
            of_vendor = of_vendor.table ? of_vendor : kernel;
        }
    return of_vendor;
}

/* Says that nothing is wrong, where that is known of every kernel. */
static void print_all_clear(enum format format, struct row overview) {
    if (!row_number(overview, "kernels") || row_number(overview, "not_measured") ||
        row_number(overview, "costly"))
        return;
    if (row_number(overview, "is_static"))
        print_line(format, "No kernel's code has a local access or a call, helpers aside.");
    else
        print_line(format, "No kernel loses 5%% of its time to local memory and calls.");
}

static void print_namesakes(const struct recording *recording, const struct table *namesakes) {
    struct table shown = *namesakes;
    shown.rows = shown.rows < recording->rows ? shown.rows : recording->rows;
    if (!shown.rows)
        return;
    print_heading(recording->format, "Kernels of one name, the fastest first");
    recording_print_kernels(recording, &shown, namesake_columns);
    print_rest(recording->format, (size_t)row_integer((struct row){&shown, 0}, "_rows"),
               shown.rows);
}

static const char *kernels_heading(struct row overview, bool is_static) {
    if (row_number(overview, "is_static"))
        return "Static: accesses in the code, executed or not; the cause is that with the most sites";
    return is_static ? "Static: accesses in the code, executed or not"
                     : "By GPU time; local loads, stores and calls per launch, occupancy in % "
                       "achieved/theoretical";
}

static void print_for_people(const struct recording *recording, const struct report *report) {
    enum format format = recording->format;
    struct row overview = {&report->overview, 0};
    bool is_static = row_number(overview, "is_static") ||
                     (row_number(overview, "not_measured") && !row_number(overview, "counted"));
    print_title(format, overview);
    print_all_clear(format, overview);
    if (report->losses.rows) {
        print_heading(format, "Losing the most time to local memory and calls");
        recording_print_kernels(recording, &report->losses, loss_columns);
    }
    if (report->sampled.rows) {
        print_heading(format,
                      "Sampled and not counted: the share of samples in local memory and calls");
        recording_print_kernels(recording, &report->sampled, sampled_columns);
    }
    if (report->kernels.rows) {
        print_heading(format, kernels_heading(overview, is_static));
        recording_print_kernels(recording, &report->kernels,
                                is_static ? static_columns : run_columns);
        print_rest(format, (size_t)row_integer((struct row){&report->kernels, 0}, "_rows"),
                   recording->rows);
    }
    print_namesakes(recording, &report->namesakes);
    struct row suspect = first_suspect(report, is_static);
    bool has_origin =
        report->origins.rows > 1 ||
        (report->origins.rows && row_has((struct row){&report->origins, 0}, "origin"));
    if (report->remarks.rows || report->reservation.rows || has_origin || suspect.table)
        print_gap(format);
    FOR_ROWS (remark, &report->remarks)
        print_item(format, "%s", row_text(remark, "sentence"));
    report_origins_print_suspects(format, &report->losses);
    report_origins_print_suspects(format, &report->sampled);
    report_origins_print(format, &report->origins);
    if (!is_static && report->kernels.rows)
        print_item(
            format,
            "Counts and occupancy rest on one launch of each shape, and times on those timed.");
    print_reservation(format, &report->reservation);
    if (suspect.table)
        print_next_step(recording, suspect);
}

bool report_print(const struct recording *recording, bool by_run, struct reason *why) {
    struct report report = {0};
    bool is_data = print_is_data(recording->format);
    bool read =
        summary_make(recording, by_run, why) && summary_make_namesakes(recording, why) &&
        recording_query(recording, &report.kernels, report_sql,
                        is_data || recording->rows == SIZE_MAX ? -1 : (int64_t)recording->rows,
                        why) &&
        (is_data || (recording_query(recording, &report.overview, overview_sql, 0, why) &&
                     recording_query(recording, &report.losses, losses_sql, 0, why) &&
                     recording_query(recording, &report.sampled, sampled_sql, 0, why) &&
                     recording_query(recording, &report.namesakes, report_namesakes_sql,
                                     recording->rows == SIZE_MAX ? -1 : USUAL_NAMESAKES, why) &&
                     recording_query(recording, &report.origins, report_origins_sql, 0, why) &&
                     recording_query(recording, &report.remarks, remarks_sql, 0, why) &&
                     recording_query(recording, &report.reservation, reservation_sql, 0, why)));
    report_origins_label(&report.origins, &report.kernels);
    report_origins_label(&report.origins, &report.losses);
    report_origins_label(&report.origins, &report.sampled);
    if (read && is_data)
        print_table(recording->format, &report.kernels, NULL, 0);
    else if (read)
        print_for_people(recording, &report);
    if (read && !is_data && row_number((struct row){&report.overview, 0}, "is_sweep")) {
        print_gap(recording->format);
        read = sweep_report_print(recording, why);
    }
    table_clear(&report.overview);
    table_clear(&report.losses);
    table_clear(&report.sampled);
    table_clear(&report.kernels);
    table_clear(&report.namesakes);
    table_clear(&report.origins);
    table_clear(&report.remarks);
    table_clear(&report.reservation);
    return read;
}

bool report_print_new(const struct invocation *invocation, sqlite3 *database, const char *path,
                      struct reason *why) {
    struct recording recording;
    if (!recording_adopt(&recording, database, path ? path : invocation->operands[0], NULL, why))
        return false;
    recording.is_unsaved = !path;
    recording_follow(&recording, invocation);
    bool is_quiet = verb_flag(invocation, "quiet");
    bool has_remarks = !is_quiet && !print_is_data(recording.format);
    bool printed = (has_remarks || recording_warn_of_skipped(&recording, why)) &&
                   (is_quiet || report_print(&recording, false, why));
    recording_close(&recording);
    return printed;
}

static int run(const struct invocation *invocation) {
    struct recording recording;
    struct reason why;
    if (!recording_open(&recording, invocation, &why))
        return verb_refuse(&why);
    bool printed = report_print(&recording, verb_flag(invocation, "by-run"), &why);
    recording_close(&recording);
    return printed ? STATUS_FINE : verb_refuse(&why);
}

const struct verb report_verb = {
    .name = "report",
    .operands = "RECORDING [KERNEL]",
    .summary = "kernels ranked, with a verdict each",
    .details = "Lists the kernels that lose the most time, and then all by GPU time.\n"
               "KERNEL, an id or a part of a name, narrows it.",
    .flags = (const struct flag[]){FLAG_ALL, FLAG_BY_RUN, {0}},
    .least_operands = 1,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
