/* `spillscope html`: writes the page's template, filled with a recording's tables as JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "tools/advice/advice.h"
#include "tools/annotate/annotation.h"
#include "tools/cli/source_dirs.h"
#include "tools/common/memory.h"
#include "tools/print/export.h"
#include "tools/print/label_column.h"
#include "tools/recording/origin.h"
#include "tools/recording/output.h"
#include "tools/recording/summary.h"
#include "tools/source/source_lines.h"

extern const char page_html[], page_css[];
extern const char elements_js[], charts_js[], recording_js[], overview_js[], kernel_table_js[],
    sweep_view_js[], source_view_js[], kernel_view_js[], page_js[];
extern const char overview_sql[], remarks_sql[], calls_sql[], sweep_rows_sql[], sweep_total_sql[],
    html_runs_sql[], html_kernels_sql[], html_narrow_sql[], html_causes_sql[], html_calls_sql[],
    html_lines_sql[], html_stalls_sql[], html_source_sql[];

/* Each kernel with source costs a run of nvdisasm. */
enum { LABEL_WIDTH = 56, KERNELS_WITH_SOURCE = 20, SOURCE_COLUMNS = 9 };

/* They become one script, in this order. */
static const char *const scripts[] = {elements_js,    charts_js,       recording_js,
                                      overview_js,    kernel_table_js, sweep_view_js,
                                      source_view_js, kernel_view_js,  page_js};

/* In order: a query may use what an earlier one made. One without a name only prepares. */
static const struct {
    const char *name, *sql;
} parts[] = {
    {"overview", overview_sql},
    {"remarks", remarks_sql},
    {"sweep", sweep_rows_sql},
    {"sweep_total", sweep_total_sql},
    {NULL, html_runs_sql},
    {"kernels", html_kernels_sql},
    /* What follows sees only one run of each kernel. */
    {NULL, html_narrow_sql},
    {"causes", html_causes_sql},
    {NULL, calls_sql},
    {"calls", html_calls_sql},
    {"lines", html_lines_sql},
    {"stalls", html_stalls_sql},
};

static void name_kernels(const struct table *kernels) {
    label_column(kernels, kernels->rows, "kernel", "_hint", "label", LABEL_WIDTH);
    FOR_ROWS (kernel, kernels) {
        const char *vendor = origin_vendor(row_text(kernel, "origin"));
        if (vendor)
            row_set_text(kernel, "vendor", strdup(vendor));
    }
}

static bool put_advice(FILE *out, const struct recording *recording, struct reason *why) {
    struct table advice = {0};
    bool read = advice_for_all(recording, &advice, why);
    fputs("\"advice\": ", out);
    export_json(out, &advice);
    table_clear(&advice);
    return read;
}

static bool put_source(FILE *out, const struct recording *recording, const char *const *source_dirs,
                       struct reason *why) {
    struct table all = table_with_columns(
        "kernel_id file line text local_sites samples live_registers defined_at_peak warning");
    struct table kernels = {0};
    bool read = recording_query(recording, &kernels, html_source_sql, KERNELS_WITH_SOURCE, why);
    FOR_ROWS (kernel, &kernels) {
        struct table lines = {0};
        read = read && annotation_source(recording, row_integer(kernel, "kernel_key"), source_dirs,
                                         &lines, why);
        for (struct row line = {&lines, 0}; read && line.index < lines.rows; line.index++) {
            struct cell cells[SOURCE_COLUMNS] = {*row_cell(kernel, "kernel_id")};
            for (size_t i = 1; i < COUNT_OF(cells); i++)
                cells[i] = *row_cell(line, all.names.items[i]);
            table_add_row(&all, cells);
        }
        table_clear(&lines);
    }
    fputs(", \"source\": ", out);
    export_json(out, &all);
    table_clear(&kernels);
    table_clear(&all);
    return read;
}

/* With NULL `source_dirs`, the page gets no source. */
static bool put_data(FILE *out, const struct recording *recording, const char *const *source_dirs,
                     struct reason *why) {
    struct table table = {0};
    bool read = source_lines_register(recording->database, why) &&
                summary_make(recording, false, why) && summary_make_namesakes(recording, why);
    fputc('{', out);
    for (size_t i = 0; read && i < COUNT_OF(parts); i++) {
        read = recording_query(recording, &table, parts[i].sql, 0, why);
        if (!read || !parts[i].name)
            continue;
        if (parts[i].sql == html_kernels_sql)
            name_kernels(&table);
        /* Its private columns say why nothing won. */
        table.exports_all = parts[i].sql == sweep_rows_sql;
        fprintf(out, "\"%s\": ", parts[i].name);
        export_json(out, &table);
        fputc(',', out);
    }
    table_clear(&table);
    read = read && put_advice(out, recording, why) &&
           (!source_dirs || put_source(out, recording, source_dirs, why));
    fputc('}', out);
    return read;
}

static void put_scripts(FILE *out) {
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        fputs(scripts[i], out);
}

/* The template names its parts as {{style}}, {{script}} and {{data}}. */
static bool put_page(FILE *out, const struct recording *recording, const char *const *source_dirs,
                     struct reason *why) {
    const char *at = page_html;
    for (const char *mark; (mark = strstr(at, "{{")); at = strstr(mark, "}}") + 2) {
        fwrite(at, 1, (size_t)(mark - at), out);
        if (text_starts_with(mark, "{{style"))
            fputs(page_css, out);
        else if (text_starts_with(mark, "{{script"))
            put_scripts(out);
        else if (!put_data(out, recording, source_dirs, why))
            return false;
    }
    fputs(at, out);
    return true;
}

static bool claim(struct output *output, const struct invocation *invocation, const char *path,
                  const struct recording *recording, struct reason *why) {
    return output_claim(output, invocation, path, why) &&
           (!files_are_same(output->path, recording->path) ||
            fail(why, "%s is the recording itself", output->path));
}

static int run(const struct invocation *invocation) {
    const char *path = verb_flag(invocation, "output");
    bool is_piped = path && strcmp(path, "-") == 0;
    struct recording recording = {0};
    struct output output = {0};
    struct reason why;
    char *page = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&page, &size));
    const char **source_dirs = source_dirs_read(invocation, &why);
    bool done =
        source_dirs &&
        (!*source_dirs || verb_flag(invocation, "source") ||
         fail(&why, "--source-dir needs --source")) &&
        recording_open(&recording, invocation, &why) &&
        (is_piped || claim(&output, invocation, path ? path : "report.html", &recording, &why)) &&
        put_page(out, &recording, verb_flag(invocation, "source") ? source_dirs : NULL, &why);
    memory_check(fclose(out) == 0);
    done = done && (is_piped || files_replace(output.path, page, size, &why));
    if (done && is_piped)
        fwrite(page, 1, size, stdout); /* main reports a failure. */
    else if (done)
        log_line("wrote %s", output.path);
    recording_close(&recording);
    free(output.path);
    free(source_dirs);
    free(page);
    return done ? STATUS_FINE : verb_refuse(&why);
}

const struct verb html_verb = {
    .name = "html",
    .operands = "RECORDING",
    .summary = "write the report as one page that needs no network",
    .details = "The page holds names, paths, counts and line numbers, and source code only with\n"
               "--source.",
    .flags =
        (const struct flag[]){
            FLAG_OUTPUT("where to write, or - for standard output; by default report.html"),
            {"source", 0, NULL, "add the annotated source of the first 20 kernels that have lines"},
            FLAG_SOURCE_DIR,
            FLAG_FORCE,
            {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
