#include "tools/print/print.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/export.h"
#include "tools/print/grid.h"
#include "tools/print/quantity.h"
#include "tools/print/terminal.h"
#include "tools/print/wrap.h"

enum {
    USUAL_WIDTH = 132, /* What names are shortened for, where nothing limits the width. */
    PROSE_WIDTH = 100,
    WIDEST_TERM = 16, /* Of a line such as "verdict    costly: ...". */
};

bool print_format_named(const char *name, enum format *format) {
    static const char *const names[] = {"text", "csv", "json", "markdown"};
    for (*format = FORMAT_TEXT; *format < COUNT_OF(names); ++*format)
        if (strcmp(name, names[*format]) == 0)
            return true;
    return false;
}

/* `text` with nothing that a terminal, or Markdown, would interpret. The caller frees it. */
static char *escaped(enum format format, const char *text) {
    size_t capacity = strlen(text) * 4 + 1;
    char *printable = memory_need(malloc(capacity));
    size_t size = text_printable(printable, capacity, text);
    if (format != FORMAT_MARKDOWN)
        return printable;
    char *marked = memory_need(malloc(size * 2 + 1));
    char *out = marked;
    for (const char *at = printable; *at; *out++ = *at++)
        if (strchr("\\`*_[]<>|~&#$@", *at))
            *out++ = '\\';
    *out = '\0';
    free(printable);
    return marked;
}

static char *shown(enum format format, const struct cell *cell, enum style style) {
    static struct quantity (*const styles[])(double) = {
        [STYLE_PLAIN] = quantity_exact,     [STYLE_COUNT] = quantity_count,
        [STYLE_TIME] = quantity_time,       [STYLE_BYTES] = quantity_bytes,
        [STYLE_PERCENT] = quantity_percent, [STYLE_FIGURE] = quantity_exact,
        [STYLE_VERDICT] = quantity_exact};
    if (cell->text || cell->type == SQLITE_NULL)
        return escaped(format, cell->text ? cell->text : "-");
    if (cell->type == SQLITE_INTEGER && style == STYLE_PLAIN)
        return memory_need(text_format("%" PRId64, cell->integer));
    return escaped(format, styles[style](cell->real).text);
}

static void add_strip(struct grid *grid, enum format format, const struct table *table,
                      struct column column, size_t position) {
    struct strip strip = {column.name, .is_numeric = true,
                          .is_verdict = column.style == STYLE_VERDICT};
    bool has_value = false;
    for (size_t row = 0; row < grid->rows; row++) {
        const struct cell *cell = &table->cells.items[row * table->names.count + position];
        has_value |= cell->type != SQLITE_NULL;
        strip.is_numeric &= !cell->text || column.style == STYLE_FIGURE;
    }
    if (column.optional && !has_value)
        return;
    strip.texts = memory_need(calloc(grid->rows + 1, sizeof *strip.texts));
    for (size_t i = 0; i <= grid->rows; i++) {
        strip.texts[i] =
            i ? shown(format, &table->cells.items[(i - 1) * table->names.count + position],
                      column.style)
              : escaped(format, column.title);
        size_t width = wrap_width(strip.texts[i]);
        strip.width = width > strip.width ? width : strip.width;
    }
    memory_check(ARRAY_PUSH(grid->strips, strip));
}

static struct grid lay_out(enum format format, const struct table *table,
                           const struct column *columns, size_t rows) {
    struct grid grid = {.rows = rows < table->rows ? rows : table->rows};
    for (size_t i = 0; !columns && i < table->names.count; i++)
        add_strip(&grid, format, table,
                  (struct column){table->names.items[i], table->names.items[i], STYLE_PLAIN, false},
                  i);
    for (; columns && columns->name; columns++)
        for (size_t i = 0; i < table->names.count; i++)
            if (strcmp(table->names.items[i], columns->name) == 0)
                add_strip(&grid, format, table, *columns, i);
    return grid;
}

static void put_markdown_line(const struct grid *grid, size_t line) {
    FOR_EACH (strip, grid->strips)
        printf("| %s ", strip->texts[line]);
    puts("|");
    if (line)
        return;
    FOR_EACH (strip, grid->strips)
        fputs(strip->is_numeric ? "|--:" : "|---", stdout);
    puts("|");
}

void print_table(enum format format, const struct table *table, const struct column *columns,
                 size_t rows) {
    if (print_is_data(format)) {
        (format == FORMAT_CSV ? export_csv : export_json)(stdout, table);
        return;
    }
    struct grid grid = lay_out(format, table, columns, rows);
    if (format == FORMAT_TEXT)
        grid_print(&grid);
    for (size_t line = 0; format == FORMAT_MARKDOWN && line <= grid.rows; line++)
        put_markdown_line(&grid, line);
    grid_clear(&grid);
}

void print_rest(enum format format, size_t rows, size_t shown_rows) {
    if (rows <= shown_rows)
        return;
    if (format == FORMAT_MARKDOWN)
        print_gap(format);
    print_line(format, "... and %zu more; --all shows them", rows - shown_rows);
}

size_t print_room(const struct table *table, const struct column *columns, size_t rows,
                  const char *name) {
    struct grid grid = lay_out(FORMAT_TEXT, table, columns, rows);
    size_t used = 0;
    FOR_EACH (strip, grid.strips)
        used += strcmp(strip->name, name) == 0 ? 0 : strip->width + GRID_GUTTER;
    grid_clear(&grid);
    bool is_limited = terminal_width() != SIZE_MAX;
    size_t width = is_limited ? terminal_width() : USUAL_WIDTH;
    /* Where no terminal breaks the table in two, the names give a little more to keep it narrow. */
    if (used + GRID_LEAST_ROOM - (is_limited ? 0 : 4) <= width)
        return width - used;
    /* A table that goes on below has room to spare. */
    return is_limited && width * 2 / 5 > GRID_LEAST_ROOM ? width * 2 / 5 : GRID_LEAST_ROOM;
}

/* Prints lines of at most `width`: the first after `lead`, and the others after `indent` spaces. */
static void put_wrapped(const char *colour, const char *lead, size_t indent, const char *text,
                        size_t width) {
    bool may_split = terminal_width() != SIZE_MAX;
    width = terminal_width() < width ? terminal_width() : width;
    fputs(lead, stdout);
    for (size_t used = strlen(lead);; used = indent) {
        struct line line = wrap_next(&text, width - used, may_split);
        terminal_put(colour, line.text, line.bytes);
        putchar('\n');
        if (!*text)
            return;
        printf("%*s", (int)indent, "");
    }
}

/* A line that starts with a term and a gap, or with a gap, goes on under what follows them. */
static size_t hanging_indent(const char *text) {
    const char *gap = strstr(text, "  ");
    size_t indent = gap ? (size_t)(gap - text) + strspn(gap, " ") : 0;
    return indent <= WIDEST_TERM ? indent : 0;
}

void print_gap(enum format format) {
    if (!print_is_data(format))
        putchar('\n');
}

void print_heading(enum format format, const char *text) {
    if (print_is_data(format))
        return;
    char *heading = escaped(format, text);
    putchar('\n');
    if (format == FORMAT_MARKDOWN)
        printf("### %s\n\n", heading);
    else
        put_wrapped(TERMINAL_BOLD, "", 0, heading, SIZE_MAX);
    free(heading);
}

static void put_prose(enum format format, bool is_item, const char *pattern, va_list arguments) {
    char *raw = NULL;
    if (print_is_data(format))
        return;
    memory_check(vasprintf(&raw, pattern, arguments) >= 0);
    char *text = escaped(format, raw);
    if (format == FORMAT_MARKDOWN)
        printf(is_item ? "- %s\n" : "%s  \n", text);
    else if (is_item)
        put_wrapped(TERMINAL_PLAIN, "- ", 2, text, PROSE_WIDTH);
    else
        put_wrapped(TERMINAL_PLAIN, "", hanging_indent(text), text, SIZE_MAX);
    free(text);
    free(raw);
}

void print_line(enum format format, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    put_prose(format, false, pattern, arguments);
    va_end(arguments);
}

void print_item(enum format format, const char *pattern, ...) {
    va_list arguments;
    va_start(arguments, pattern);
    put_prose(format, true, pattern, arguments);
    va_end(arguments);
}
