/* `spillscope html`: writes the page's template, filled with a recording's tables as JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "tools/advice/advice.h"
#include "tools/common/memory.h"
#include "tools/print/export.h"
#include "tools/print/label_column.h"
#include "tools/recording/output.h"
#include "tools/recording/summary.h"
#include "tools/source/source_lines.h"

extern const char page_html[], page_css[];
extern const char elements_js[], charts_js[], recording_js[], overview_js[], kernel_table_js[],
    sweep_view_js[], source_view_js[], kernel_view_js[], page_js[];
extern const char overview_sql[], remarks_sql[], calls_sql[], sweep_rows_sql[], html_runs_sql[],
    html_kernels_sql[], html_narrow_sql[], html_causes_sql[], html_calls_sql[], html_lines_sql[],
    html_stalls_sql[];

enum { LABEL_WIDTH = 56 };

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

static bool put_advice(FILE *out, const struct recording *recording, struct reason *why) {
    struct table advice = {0};
    bool read = advice_for_all(recording, &advice, why);
    fputs("\"advice\": ", out);
    export_json(out, &advice);
    table_clear(&advice);
    return read;
}

static bool put_data(FILE *out, const struct recording *recording, struct reason *why) {
    struct table table = {0};
    bool read =
        source_lines_register(recording->database, why) && summary_make(recording, false, why);
    fputc('{', out);
    for (size_t i = 0; read && i < COUNT_OF(parts); i++) {
        read = recording_query(recording, &table, parts[i].sql, 0, why);
        if (!read || !parts[i].name)
            continue;
        if (parts[i].sql == html_kernels_sql)
            label_column(&table, table.rows, "kernel", "_hint", "label", LABEL_WIDTH);
        /* Its private columns say why nothing won. */
        table.exports_all = parts[i].sql == sweep_rows_sql;
        fprintf(out, "\"%s\": ", parts[i].name);
        export_json(out, &table);
        fputc(',', out);
    }
    table_clear(&table);
    read = read && put_advice(out, recording, why);
    fputc('}', out);
    return read;
}

static void put_scripts(FILE *out) {
    for (size_t i = 0; i < COUNT_OF(scripts); i++)
        fputs(scripts[i], out);
}

/* The template names its parts as {{style}}, {{script}} and {{data}}. */
static bool put_page(FILE *out, const struct recording *recording, struct reason *why) {
    const char *at = page_html;
    for (const char *mark; (mark = strstr(at, "{{")); at = strstr(mark, "}}") + 2) {
        fwrite(at, 1, (size_t)(mark - at), out);
        if (text_starts_with(mark, "{{style"))
            fputs(page_css, out);
        else if (text_starts_with(mark, "{{script"))
            put_scripts(out);
        else if (!put_data(out, recording, why))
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
    bool done =
        recording_open(&recording, invocation, &why) &&
        (is_piped || claim(&output, invocation, path ? path : "report.html", &recording, &why)) &&
        put_page(out, &recording, &why);
    memory_check(fclose(out) == 0);
    done = done && (is_piped || files_replace(output.path, page, size, &why));
    if (done && is_piped)
        fwrite(page, 1, size, stdout); /* main reports a failure. */
    else if (done)
        log_line("wrote %s", output.path);
    recording_close(&recording);
    free(output.path);
    free(page);
    return done ? STATUS_FINE : verb_refuse(&why);
}

const struct verb html_verb = {
    .name = "html",
    .operands = "RECORDING",
    .summary = "write the report as one page that needs no network",
    .details = "The page holds names, paths, counts and line numbers, and no source code.",
    .flags =
        (const struct flag[]){
            FLAG_OUTPUT("where to write, or - for standard output; by default report.html"),
            FLAG_FORCE,
            {0}},
    .least_operands = 1,
    .most_operands = 1,
    .run = run,
};
