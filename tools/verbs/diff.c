/* `spillscope diff`: prints the figures that differ between two recordings. diff.sql picks them. */
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/compare/comparison.h"
#include "tools/print/label_column.h"
#include "tools/print/quantity.h"

extern const char diff_sql[], diff_caveats_sql[];

enum { LABEL_WIDTH = 56, USUAL_CHANGES = 60 };

static const struct column columns[] = {
    {"_id", "id", STYLE_PLAIN, false},
    {"_label", "kernel", STYLE_PLAIN, false},
    {"figure", "figure", STYLE_PLAIN, false},
    {"_before", "before", STYLE_FIGURE, false},
    {"_after", "after", STYLE_FIGURE, false},
    {"_change", "change", STYLE_FIGURE, false},
    {0},
};

static void word_figure(struct row row, const char *from, const char *into) {
    double number = row_number(row, from);
    if (!row_has(row, from))
        return;
    if (row_cell(row, from)->text)
        row_set_text(row, into, strdup(row_text(row, from)));
    else if (row_is(row, "figure", "stack_bounded") || row_is(row, "figure", "is_debug") ||
             row_is(row, "figure", "serialises_wgmma"))
        row_set_text(row, into, strdup(number != 0 ? "yes" : "no"));
    else if (row_is(row, "figure", "compiler_version"))
        row_set_text(row, into, text_format("%d.%d", (int)number / 10, (int)number % 10));
    else
        row_set_text(
            row, into,
            strdup((row_is(row, "figure", "mean_ns")                ? quantity_time
                    : strstr(row_text(row, "figure"), "_occupancy") ? quantity_percent
                                                                    : quantity_count)(number)
                       .text));
}

/* Returns how many rows are changes; they come first. */
static size_t print_changes(const struct recording *recording, const struct table *rows) {
    struct table changes = *rows;
    changes.rows = 0;
    while (changes.rows < rows->rows &&
           row_is((struct row){rows, changes.rows}, "status", "changed"))
        changes.rows++;
    for (size_t i = changes.rows; i-- > 0;) {
        struct row row = {rows, i};
        word_figure(row, "before", "_before");
        word_figure(row, "after", "_after");
        if (row_is(row, "figure", "mean_ns"))
            row_set_text(row, "figure", strdup("mean time"));
        if (i && row_is((struct row){rows, i - 1}, "_id", row_text(row, "_id"))) {
            row_set_text(row, "_id", strdup(""));
            row_set_text(row, "_label", strdup(""));
        }
    }
    size_t most = recording->rows == SIZE_MAX ? SIZE_MAX : USUAL_CHANGES;
    if (changes.rows) {
        print_table(recording->format, &changes, columns, most);
        print_rest(recording->format, changes.rows, most);
        print_gap(recording->format);
    }
    return changes.rows;
}

static void print_unpaired(enum format format, struct row row) {
    struct reason burden = {0};
    if (row_is(row, "figure", "stack_bytes"))
        reason_format(&burden, ", with a stack of %s",
                      quantity_bytes(row_number(row, "after")).text);
    else if (row_has(row, "figure"))
        reason_format(&burden, ", with %s",
                      row_is(row, "figure", "stack_bounded") ? "an unbounded stack"
                                                             : "serialised wgmma");
    print_item(format, "%s%s: %s  %s%s", row_text(row, "status"),
               !row_is(row, "status", "ambiguous") ? ""
               : row_has(row, "before_id")         ? ", before"
                                                   : ", after",
               row_text(row, "_id"), row_text(row, "_label"), burden.text);
}

static void print_for_people(const struct recording *recording, const struct table *rows) {
    enum format format = recording->format;
    size_t unchanged = 0;
    size_t unpaired = 0;
    bool has_ambiguous = false;
    label_column(rows, rows->rows, "kernel", "_hint", "_label", LABEL_WIDTH);
    for (struct row row = {rows, print_changes(recording, rows)}; row.index < rows->rows;
         row.index++) {
        has_ambiguous |= row_is(row, "status", "ambiguous");
        if (row_is(row, "status", "unchanged"))
            unchanged++;
        else if (unpaired++ < recording->rows)
            print_unpaired(format, row);
    }
    if (unpaired > recording->rows)
        print_item(format, "%zu more have no partner; --all shows them.",
                   unpaired - recording->rows);
    if (has_ambiguous)
        print_item(format, "Pair ambiguous kernels with --match BEFORE_ID=AFTER_ID.");
    print_item(format,
               "%zu kernel%s unchanged in what both recordings hold, to within 3%% in time.",
               unchanged, unchanged == 1 ? " is" : "s are");
}

static int run(const struct invocation *invocation) {
    struct recording recording;
    struct table rows = {0};
    struct reason why;
    if (!comparison_open(&recording, invocation->operands[0], invocation->operands[1], invocation,
                         &why))
        return verb_refuse(&why);
    bool read = recording_query(&recording, &rows, diff_caveats_sql, 0, &why);
    FOR_ROWS (caveat, &rows)
        log_line("%s", row_text(caveat, "sentence"));
    read = read && recording_query(&recording, &rows, diff_sql, 0, &why);
    if (read && print_is_data(recording.format))
        print_table(recording.format, &rows, NULL, 0);
    else if (read)
        print_for_people(&recording, &rows);
    table_clear(&rows);
    recording_close(&recording);
    return read ? STATUS_FINE : verb_refuse(&why);
}

const struct verb diff_verb = {
    .name = "diff",
    .operands = "BEFORE AFTER",
    .summary = "what changed between two recordings",
    .details =
        "Pairs kernels by name, and then by source line and launch shape. Counts are per launch.",
    .flags = (const struct flag[]){FLAG_MATCH, FLAG_ALL, {0}},
    .least_operands = 2,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
