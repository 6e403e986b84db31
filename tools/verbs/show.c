/* `spillscope show`: prints one kernel's figures, causes, functions, lines and advice. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/advice/advice.h"
#include "tools/annotate/annotation_print.h"
#include "tools/print/export.h"
#include "tools/print/label_column.h"
#include "tools/recording/one_kernel.h"
#include "tools/source/source_lines.h"
#include "tools/verbs/show_facts.h"

extern const char show_sql[], show_narrow_sql[], show_stack_sql[], sweep_rows_sql[];

enum { FUNCTION_WIDTH = 40, USUAL_LINES = 10 };

struct section {
    const char *name, *heading;
    const char *sql;
    const struct column *columns;
    size_t least_rows; /* With fewer, it tells people nothing. */

    /* In place of the query and the columns. */
    bool (*make)(const struct recording *recording, int64_t key, struct table *table,
                 struct reason *why);
    void (*print)(enum format format, const struct table *table);
};

static void print_advice(enum format format, const struct table *advice) {
    print_heading(format, "Advice");
    FOR_ROWS (row, advice)
        print_item(format, "%s", row_text(row, "advice"));
}

static const struct section sections[] = {
    {"causes", "Local traffic by cause, per launch",
     "SELECT *, NULL AS _function, CASE WHEN across_call THEN 'yes' END AS _across FROM causes "
     "ORDER BY sectors DESC, loads DESC, stall_pct DESC, sites_in_loops DESC, sites DESC",
     (const struct column[]){{"cause", "cause", STYLE_PLAIN, false},
                             {"_across", "across a call", STYLE_PLAIN, true},
                             {"_function", "function", STYLE_PLAIN, false},
                             {"sites", "sites", STYLE_COUNT, false},
                             {"sites_in_loops", "in loops", STYLE_COUNT, false},
                             {"loads", "loads", STYLE_COUNT, true},
                             {"stores", "stores", STYLE_COUNT, true},
                             {"sectors", "sectors", STYLE_COUNT, true},
                             {"traffic_pct", "share", STYLE_PERCENT, true},
                             {"stall_pct", "of samples", STYLE_PERCENT, true},
                             {0}},
     .least_rows = 1},
    {"stalls", "Where the time goes, by samples",
     "SELECT *, NULL AS _function, coalesce(cause, 'other code') AS _cause, round(samples) AS _samples FROM stalls "
     "ORDER BY cause IS NULL, samples DESC",
     (const struct column[]){{"_cause", "cause", STYLE_PLAIN, false},
                             {"_function", "function", STYLE_PLAIN, false},
                             {"_samples", "samples", STYLE_COUNT, false},
                             {"stall_pct", "share", STYLE_PERCENT, false},
                             {0}},
     .least_rows = 1},
    {"functions", "By function, without its callees",
     "SELECT *, NULL AS _function FROM functions_here ORDER BY stall_pct DESC, instructions DESC, frame_bytes DESC",
     (const struct column[]){{"_function", "function", STYLE_PLAIN, false},
                             {"entries", "entries", STYLE_COUNT, true},
                             {"instructions", "instructions", STYLE_COUNT, true},
                             {"local_loads", "loads", STYLE_COUNT, false},
                             {"local_stores", "stores", STYLE_COUNT, false},
                             {"registers", "regs", STYLE_PLAIN, false},
                             {"frame_bytes", "frame", STYLE_BYTES, false},
                             {"saved_bytes", "saves", STYLE_BYTES, false},
                             {"stall_pct", "of samples", STYLE_PERCENT, true},
                             {0}},
     .least_rows = 2},
    {"lines", "By source line (< inlined at)",
     "SELECT * FROM lines ORDER BY (SELECT cause_source = 'samples' FROM subject) * samples DESC, sectors DESC, loads DESC, loop_depth DESC, sites DESC, line",
     (const struct column[]){{"cause", "cause", STYLE_PLAIN, false},
                             {"sites", "sites", STYLE_COUNT, false},
                             {"loop_depth", "loop depth", STYLE_PLAIN, false},
                             {"loads", "loads", STYLE_COUNT, true},
                             {"stores", "stores", STYLE_COUNT, true},
                             {"sectors", "sectors", STYLE_COUNT, true},
                             {"stall_pct", "of samples", STYLE_PERCENT, true},
                             {"inlining", "line", STYLE_PLAIN, false},
                             {0}},
     .least_rows = 1},
    {"registers", .least_rows = 1, .make = annotation_registers,
     .print = annotation_print_registers},
    {"advice", .least_rows = 1, .make = advice_for_kernel, .print = print_advice},
};

static void print_for_people(const struct recording *recording, const struct section *section,
                             const struct table *table) {
    enum format format = recording->format;
    size_t rows = recording->rows == SIZE_MAX ? SIZE_MAX : USUAL_LINES;
    if (section->print) {
        section->print(format, table);
        return;
    }
    print_heading(format, section->heading);
    if (strstr(section->sql, "_function"))
        label_column(table, rows, "function", NULL, "_function", FUNCTION_WIDTH);
    print_table(format, table, section->columns, rows);
    print_rest(format, table->rows, rows);
}

static bool print_sections(const struct recording *recording, const struct table *kernel,
                           const char *only, struct reason *why) {
    bool is_object = recording->format == FORMAT_JSON && !only;
    int64_t key = row_integer((struct row){kernel, 0}, "kernel_key");
    bool read = true;
    if (is_object) {
        fputs("{\"kernel\": ", stdout);
        export_json(stdout, kernel);
    }
    for (const struct section *section = sections; read && section < sections + COUNT_OF(sections);
         section++) {
        struct table table = {0};
        if (only && strcmp(only, section->name) != 0)
            continue;
        read = section->sql ? recording_query(recording, &table, section->sql, 0, why)
                            : section->make(recording, key, &table, why);
        if (read && is_object)
            printf(", \"%s\": ", section->name);
        if (read && print_is_data(recording->format))
            print_table(recording->format, &table, NULL, 0);
        else if (read && (only || table.rows >= section->least_rows))
            print_for_people(recording, section, &table);
        table_clear(&table);
    }
    if (is_object)
        puts("}");
    return read;
}

static bool show(const struct recording *recording, int64_t key, long run, const char *only,
                 struct reason *why) {
    struct table variants = {0};
    struct table kernel = {0};
    struct table edges = {0};
    bool read =
        recording_query(recording, &variants,
                        "SELECT 1 FROM sweep_variants WHERE shipped_kernel_key = ?1 LIMIT 1", key,
                        why) &&
        (!variants.rows || recording_query(recording, &variants, sweep_rows_sql, 0, why)) &&
        recording_query(recording, &kernel, show_narrow_sql, key, why) &&
        recording_query(recording, &kernel, show_sql, key, why) &&
        (kernel.rows || fail(why, "%s has no such kernel in run %ld", recording->path, run)) &&
        recording_query(recording, &edges, show_stack_sql, 0, why);
    if (read)
        show_facts(recording->format, (struct row){&kernel, 0}, &edges, &variants);
    read = read && print_sections(recording, &kernel, only, why);
    table_clear(&variants);
    table_clear(&kernel);
    table_clear(&edges);
    return read;
}

static bool check_section(const char *name, struct reason *why) {
    for (size_t i = 0; name && i < COUNT_OF(sections); i++)
        if (strcmp(name, sections[i].name) == 0)
            return true;
    return !name ||
           fail(why, "--table: '%s' is not one of causes|stalls|functions|lines|registers|advice",
                name);
}

static int run(const struct invocation *invocation) {
    const char *only = verb_flag(invocation, "table");
    struct recording recording;
    struct reason why;
    long run_id = 0;
    int64_t key = 0;
    if (!only && invocation->format == FORMAT_CSV)
        only = sections->name;
    if (!check_section(only, &why) || !verb_number(invocation, "run", 1, INT_MAX, &run_id, &why) ||
        !recording_open(&recording, invocation, &why))
        return verb_refuse(&why);
    bool shown = source_lines_register(recording.database, &why) &&
                 one_kernel_choose(&recording, invocation->operands[1], run_id, &key, &why) &&
                 show(&recording, key, run_id, only, &why);
    recording_close(&recording);
    return shown ? STATUS_FINE : verb_refuse(&why);
}

const struct verb show_verb = {
    .name = "show",
    .operands = "RECORDING KERNEL",
    .summary = "one kernel's causes, callees, source lines and advice",
    .details = "KERNEL is an id, a name, or a part of one name. Source lines need -lineinfo.",
    .flags = (const struct flag[]){FLAG_ALL,
                                   {"run", 0, "N",
                                    "the run; by default the one where it takes the longest"},
                                   {"table", 0, "causes|stalls|functions|lines|registers|advice",
                                    "only this table; csv holds one, by default the causes"},
                                   {0}},
    .least_operands = 2,
    .most_operands = 2,
    .prints_tables = true,
    .run = run,
};
