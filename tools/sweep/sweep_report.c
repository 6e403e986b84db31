#include "tools/sweep/sweep_report.h"

#include <math.h>

#include "tools/print/label_column.h"
#include "tools/print/quantity.h"

extern const char sweep_rows_sql[];

enum { LABEL_WIDTH = 60, USUAL_KERNELS = 12, STANDARD_ERRORS = 3 };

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
    {"_remark", "", STYLE_PLAIN, false},
    {0},
};

/* The rows of one kernel in one sweep, as a table that borrows them. */
static struct table rows_of_kernel(const struct table *all, size_t first) {
    struct table part = *all;
    part.cells.items += first * all->names.count;
    part.rows = (size_t)row_integer((struct row){all, first}, "_variants");
    return part;
}

/* Says why nothing won. A run is sound if it was timed and has no reason against it; only such a
 * run can be said to be within the noise. */
static void print_no_winner(enum format format, const struct table *variants) {
    struct row control = {variants, 0};
    double noise_ns = row_number(control, "noise_ns");
    bool has_sound = false;
    bool has_unsound = false;
    FOR_ROWS (row, variants) {
        if (row_is(row, "variant", "control"))
            continue;
        bool is_sound = row_integer(row, "_is_sound");
        has_sound |= is_sound;
        has_unsound |= !is_sound;
        if (is_sound && row_number(row, "mean_ns") < row_number(control, "mean_ns"))
            noise_ns = fmax(noise_ns, STANDARD_ERRORS * sqrt(row_number(row, "_variance")));
    }
    if (!row_number(control, "_has_control"))
        print_item(format, "No winner: there is no sound control run to compare with.");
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
        if (!row_number(row, "is_winner"))
            continue;
        double limit = row_number(row, "register_limit");
        if (limit)
            print_item(format,
                       "%.2f times as fast at %.0f registers. Write %s in place of any "
                       "__launch_bounds__; in Triton, maxnreg=%.0f.",
                       row_number(row, "speedup"), limit, row_text(row, "line_to_write"), limit);
        else
            print_item(format,
                       "%.2f times as fast with spills in shared memory. Start the kernel with %s",
                       row_number(row, "speedup"), row_text(row, "line_to_write"));
        return;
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
}

static void print_for_people(const struct recording *recording, const struct table *all) {
    enum format format = recording->format;
    size_t most = recording->rows == SIZE_MAX ? SIZE_MAX : USUAL_KERNELS;
    size_t shown[2] = {0};
    label_column(all, all->rows, "kernel", NULL, "_label", LABEL_WIDTH);
    for (size_t first = 0; first < all->rows;) {
        struct table variants = rows_of_kernel(all, first);
        struct row row = {&variants, 0};
        bool was_run = row_integer(row, "_was_run");
        if (first && shown[was_run] < most && (was_run || !shown[false]))
            print_gap(format);
        if (shown[was_run] < most && was_run)
            print_kernel(format, &variants);
        else if (shown[was_run] < most)
            print_item(format, "%s  %s is not swept: %s.", row_text(row, "kernel_id"),
                       row_text(row, "_label"), row_text(row, "reason"));
        shown[was_run]++;
        first += variants.rows;
    }
    size_t hidden =
        (shown[0] > most ? shown[0] - most : 0) + (shown[1] > most ? shown[1] - most : 0);
    if (hidden)
        print_line(format, "... and %zu more kernels; --all shows them", hidden);
}

bool sweep_report_print(const struct recording *recording, struct reason *why) {
    struct table rows = {0};
    bool read = recording_query(recording, &rows, sweep_rows_sql, 0, why);
    if (read && print_is_data(recording->format))
        print_table(recording->format, &rows, NULL, 0);
    else if (read)
        print_for_people(recording, &rows);
    table_clear(&rows);
    return read;
}
