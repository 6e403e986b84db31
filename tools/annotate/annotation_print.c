#include "tools/annotate/annotation_print.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/quantity.h"

enum { TAB_WIDTH = 4, MAX_FIGURES = 8 };

static void print_setters(enum format format, const struct table *registers, const char *role,
                          const char *opening) {
    char *text = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&text, &size));
    FOR_ROWS (row, registers)
        if (row_is(row, "role", role))
            fprintf(out, "%s%.0f at %s", ftell(out) ? ", " : "", row_number(row, "registers"),
                    row_text(row, "line"));
    memory_check(fclose(out) == 0);
    if (size)
        print_item(format, "%s: %s.", opening, text);
    free(text);
}

void annotation_print_registers(enum format format, const struct table *registers) {
    print_heading(format, "Where the registers go");
    FOR_ROWS (row, registers) {
        if (!row_is(row, "role", "peak"))
            continue;
        char *place = memory_need(row_has(row, "line")
                                      ? strdup(row_text(row, "line"))
                                      : text_format("offset 0x%04llx of %s",
                                                    (long long)row_integer(row, "code_offset"),
                                                    row_text(row, "function")));
        print_item(format, "The peak is %.0f live register%s, at %s.%s%s",
                   row_number(row, "registers"), row_integer(row, "registers") == 1 ? "" : "s",
                   place, row_has(row, "note") ? " " : "", row_text(row, "note"));
        free(place);
    }
    print_setters(format, registers, "live_at_peak", "The lines that set the most of them");
    print_setters(format, registers, "spilled", "The lines that set the most spilled registers");
    FOR_ROWS (row, registers)
        if (row_is(row, "role", "missing"))
            print_item(format, "%s", row_text(row, "note"));
}

/* A column of figures. One with nothing but zeros is left out, and a zero is left blank, so that
 * the eye finds the rest. */
struct figure {
    const char *name, *title;
};

/* Some rows of a table, laid out for people. */
struct sheet {
    const struct figure *figures[MAX_FIGURES];
    size_t figure_count;
    struct column columns[MAX_FIGURES + 4];
    struct table table;
};

static bool is_blank(struct row row, const char *name) {
    return !*row_text(row, name) && row_number(row, name) == 0;
}

/* `first` and `last` are the titles of the columns before and after the figures. */
static void sheet_start(struct sheet *sheet, const struct table *from, const struct figure *figures,
                        const char *first, const char *last) {
    *sheet = (struct sheet){.columns = {{"first", first, STYLE_FIGURE, false}}};
    for (; figures->name; figures++) {
        bool is_used = false;
        bool is_text = false;
        FOR_ROWS (row, from) {
            is_used |= !is_blank(row, figures->name);
            is_text |= *row_text(row, figures->name) != '\0';
        }
        if (!is_used)
            continue;
        sheet->figures[sheet->figure_count++] = figures;
        sheet->columns[sheet->figure_count] = (struct column){
            figures->name, figures->title, is_text ? STYLE_PLAIN : STYLE_FIGURE, false};
    }
    sheet->columns[sheet->figure_count + 1] = (struct column){"last", last, STYLE_PLAIN, false};
    for (const struct column *column = sheet->columns; column->name; column++)
        memory_check(ARRAY_PUSH(sheet->table.names, memory_need(strdup(column->name))));
}

/* `row` may be NULL, for a row without figures. */
static void sheet_add(struct sheet *sheet, const char *first, const struct row *row,
                      const char *last) {
    struct cell cells[MAX_FIGURES + 2] = {cell_text(first)};
    char texts[MAX_FIGURES][sizeof(struct quantity) + 2] = {""};
    for (size_t i = 0; i < sheet->figure_count; i++) {
        const char *name = sheet->figures[i]->name;
        cells[i + 1] = cell_text(texts[i]);
        if (!row || is_blank(*row, name))
            continue;
        bool is_peak = strcmp(name, "live_registers") == 0 && row_integer(*row, "is_peak");
        double number = row_number(*row, name);
        snprintf(texts[i], sizeof texts[i], "%s%s", is_peak ? "*" : "",
                 quantity_count(strstr(name, "samples") ? round(number) : number).text);
        if (*row_text(*row, name))
            cells[i + 1] = *row_cell(*row, name);
    }
    cells[sheet->figure_count + 1] = cell_text(last);
    table_add_row(&sheet->table, cells);
}

static void sheet_end(struct sheet *sheet, enum format format) {
    print_table(format, &sheet->table, sheet->columns, SIZE_MAX);
    table_clear(&sheet->table);
}

/* With spaces for tabs. The caller frees it. */
static char *without_tabs(const char *text) {
    char *copy = memory_need(malloc(strlen(text) * TAB_WIDTH + 1));
    size_t length = 0;
    for (; *text; text++) {
        do
            copy[length++] = (char)(*text == '\t' ? ' ' : *text);
        while (*text == '\t' && length % TAB_WIDTH);
    }
    copy[length] = '\0';
    return copy;
}

void annotation_print_source(enum format format, const struct table *source) {
    static const struct figure figures[] = {
        {"samples", "samples"},         {"charged_samples", "charged"}, {"local_sites", "sites"},
        {"local_loads", "loads"},       {"local_stores", "stores"},     {"live_registers", "live"},
        {"defined_at_peak", "at peak"}, {"defined_spills", "spilled"},  {0}};
    for (struct row row = {source, 0}; row.index < source->rows;) {
        const char *path = row_text(row, "file");
        struct sheet sheet;
        print_heading(format, path);
        if (row_has(row, "warning")) {
            print_item(format, "%s", row_text(row, "warning"));
            print_gap(format);
        }
        sheet_start(&sheet, source, figures, "line", "source");
        for (int64_t previous = 0; row.index < source->rows && row_is(row, "file", path);
             row.index++) {
            int64_t line = row_integer(row, "line");
            char number[24];
            char *text = without_tabs(row_text(row, "text"));
            if (previous && line != previous + 1 && row_has(row, "text"))
                sheet_add(&sheet, "...", NULL, "");
            snprintf(number, sizeof number, "%lld", (long long)line);
            sheet_add(&sheet, number, &row, text);
            free(text);
            previous = line;
        }
        sheet_end(&sheet, format);
    }
}

void annotation_print_instructions(enum format format, const struct table *instructions) {
    static const struct figure figures[] = {{"samples", "samples"},
                                            {"charged_samples", "charged"},
                                            {"executed", "executed"},
                                            {"live_registers", "live"},
                                            {"defined_at_peak", "at peak"},
                                            {"defined_spills", "spilled"},
                                            {"cause", "cause"},
                                            {"_place", "line"},
                                            {0}};
    for (struct row row = {instructions, 0}; row.index < instructions->rows;) {
        int64_t function_no = row_integer(row, "_function_no");
        const char *function = row_text(row, "function");
        struct sheet sheet;
        sheet_start(&sheet, instructions, figures, "offset", "instruction");
        for (; row.index < instructions->rows && row_integer(row, "_function_no") == function_no;
             row.index++) {
            char offset[24];
            snprintf(offset, sizeof offset, "%04llx", (long long)row_integer(row, "code_offset"));
            if (row_has(row, "label")) {
                char *label = memory_need(text_format("%s:", row_text(row, "label")));
                sheet_add(&sheet, "", NULL, label);
                free(label);
            }
            if (row_has(row, "instruction") || row_has(row, "cause"))
                sheet_add(&sheet, offset, &row, row_text(row, "instruction"));
        }
        if (!sheet.table.rows) {
            table_clear(&sheet.table);
            continue;
        }
        print_heading(format, function);
        sheet_end(&sheet, format);
    }
}
