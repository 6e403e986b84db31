#include "tools/sweep/sweep_report.h"

#include <math.h>

#include "tools/print/label_column.h"
#include "tools/print/quantity.h"
#include "tools/sweep/sweep_decision.h"

extern const char sweep_rows_sql[], sweep_total_sql[];

enum { LABEL_WIDTH = 60, STANDARD_ERRORS = 3 };

static const struct column columns[] = {
    {"_limit", "limit", STYLE_FIGURE, false},
    {"registers", "regs", STYLE_PLAIN, false},
    {"stack_bytes", "stack", STYLE_PLAIN, false},
    {"theoretical_occupancy", "max occ", STYLE_PERCENT, false},
    {"achieved_occupancy", "occ", STYLE_PERCENT, false},
    {"local_loads", "loads", STYLE_COUNT, false},
    {"local_stores", "stores", STYLE_COUNT, false},
    {"mean_ns", "mean", STYLE_TIME, false},
    {"_speedup", "speed", STYLE_FIGURE, false},
    {"_results", "results", STYLE_PLAIN, true},
    {"_remark", "", STYLE_PLAIN, false},
    {0},
};

/* Says why nothing won. A run is sound if it was timed and has no reason against it; only such a
 * run can be said to be within the noise. */
static void print_no_winner(enum format format, const struct table *variants) {
    struct row control = {variants, 0};
    double noise_ns = row_number(control, "noise_ns");
    bool has_sound = false;
    bool has_unsound = false;
    bool has_withdrawn = false;
    FOR_ROWS (row, variants) {
        if (row_is(row, "variant", "control"))
            continue;
        bool is_sound = row_integer(row, "_is_sound");
        has_withdrawn |= row_is(row, "_reason_code", "withdrawn");
        has_sound |= is_sound;
        has_unsound |= !is_sound;
        if (is_sound && row_number(row, "mean_ns") < row_number(control, "mean_ns"))
            noise_ns = fmax(fmax(noise_ns, row_number(row, "noise_ns")),
                            STANDARD_ERRORS * sqrt(row_number(row, "_variance")));
    }
    if (!row_number(control, "_has_control"))
        print_item(format, "No winner: there is no sound control run to compare with.");
    else if (has_withdrawn)
        print_item(format, "No winner: the fastest variant was withdrawn.");
    else if (!has_sound)
        print_item(format, "No winner: no variant has a sound run to compare%s.",
                   has_unsound ? "; the remarks say why" : "");
    else if (has_unsound)
        print_item(format,
                   "No winner among the sound runs: none is faster by more than the noise of %s. "
                   "The remarks say why the others do not count.",
                   quantity_time(noise_ns).text);
    else
        print_item(format, "No winner: nothing is faster by more than the noise of %s.",
                   quantity_time(noise_ns).text);
}

static void print_outcome(enum format format, const struct table *variants) {
    FOR_ROWS (row, variants) {
        if (row_integer(row, "is_winner")) {
            sweep_decision_print_winner(format, "", row);
            return;
        }
    }
    print_no_winner(format, variants);
}

static void print_kernel(enum format format, const struct table *variants) {
    struct row first = {variants, 0};
    print_line(format, "%s  %s: as shipped, %.0f registers and %s", row_text(first, "kernel_id"),
               row_text(first, "_label"), row_number(first, "shipped_registers"),
               quantity_time(row_number(first, "shipped_ns")).text);
    if (format == FORMAT_MARKDOWN)
        print_gap(format);
    print_table(format, variants, columns, variants->rows);
    if (format == FORMAT_MARKDOWN)
        print_gap(format);
    print_outcome(format, variants);
    if (row_has(first, "method_reason"))
        print_item(format, "It was rerun, and not replayed: %s.", row_text(first, "method_reason"));
}

static void print_tables(enum format format, const struct table *all) {
    for (size_t first = 0; first < all->rows;) {
        struct table variants = sweep_decision_rows_of_kernel(all, first);
        struct row row = {&variants, 0};
        if (first && row_integer((struct row){all, first - 1}, "_was_run"))
            print_gap(format);
        if (row_integer(row, "_was_run"))
            print_kernel(format, &variants);
        else
            print_item(format, "%s  %s is not swept: %s.", row_text(row, "kernel_id"),
                       row_text(row, "_label"), row_text(row, "reason"));
        first += variants.rows;
    }
}

static bool is_of_one_kernel(const struct table *all) {
    FOR_ROWS (row, all)
        if (!row_is(row, "kernel_id", row_text((struct row){all, 0}, "kernel_id")))
            return false;
    return true;
}

/* The table of a single kernel fits the screen, and says all that the decision would. */
static void print_for_people(const struct recording *recording, const struct table *all,
                             const struct table *total) {
    enum format format = recording->format;
    bool is_single = is_of_one_kernel(all);
    bool has_tables = is_single || recording->rows == SIZE_MAX;
    label_column(all, all->rows, "kernel", NULL, "_label", LABEL_WIDTH);
    if (has_tables)
        print_tables(format, all);
    if (has_tables && !is_single)
        print_gap(format);
    if (!is_single)
        sweep_decision_print_winners(format, all);
    sweep_decision_print_total(recording, total);
    if (!has_tables)
        sweep_decision_print_others(format, all);
}

bool sweep_report_print(const struct recording *recording, struct reason *why) {
    struct table rows = {0};
    struct table total = {0};
    bool read = recording_query(recording, &rows, sweep_rows_sql, 0, why) &&
                recording_query(recording, &total, sweep_total_sql, 0, why);
    if (read && print_is_data(recording->format))
        print_table(recording->format, &rows, NULL, 0);
    else if (read)
        print_for_people(recording, &rows, &total);
    table_clear(&rows);
    table_clear(&total);
    return read;
}
