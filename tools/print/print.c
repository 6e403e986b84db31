#include "tools/print/print.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/export.h"
#include "tools/print/quantity.h"

enum { USUAL_WIDTH = 132, PROSE_WIDTH = 100, LEAST_ROOM = 24, GUTTER = 2 };

bool print_format_named(const char *name, enum format *format) {
    static const char *const names[] = {"text", "csv", "json", "markdown"};
    for (*format = FORMAT_TEXT; *format < COUNT_OF(names); ++*format)
        if (strcmp(name, names[*format]) == 0)
            return true;
    return false;
}

static size_t terminal_width(void) {
    struct winsize size;
    const char *variable = getenv("COLUMNS");
    long width = USUAL_WIDTH;
    if (!(variable && text_to_long(variable, 20, 10000, &width)) &&
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col)
        width = size.ws_col;
    return (size_t)width;
}

/* Empty unless the output is a terminal that takes colour. */
static const char *colour(const char *code) {
    const char *refusal = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    bool wanted = !(refusal && *refusal) && !(terminal && strcmp(terminal, "dumb") == 0);
    return wanted && *code && isatty(STDOUT_FILENO) ? code : "";
}

static void put_coloured(const char *code, const char *text) {
    code = colour(code);
    printf("%s%s%s", code, text, *code ? "\033[0m" : "");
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

static size_t width_of(const char *text) {
    size_t width = 0;
    for (; *text; text++)
        width += (*text & 0xc0) != 0x80;
    return width;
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

/* A column, turned into text. */
struct strip {
    const char *name;
    char **texts; /* The title, then each row. */
    size_t width;
    bool is_numeric, is_verdict;
};

struct layout {
    ARRAY(struct strip) strips;
    size_t rows;
};

static void add_strip(struct layout *layout, enum format format, const struct table *table,
                      struct column column, size_t position) {
    struct strip strip = {column.name, .is_numeric = true,
                          .is_verdict = column.style == STYLE_VERDICT};
    bool has_value = false;
    for (size_t row = 0; row < layout->rows; row++) {
        const struct cell *cell = &table->cells.items[row * table->names.count + position];
        has_value |= cell->type != SQLITE_NULL;
        strip.is_numeric &= !cell->text || column.style == STYLE_FIGURE;
    }
    if (column.optional && !has_value)
        return;
    strip.texts = memory_need(calloc(layout->rows + 1, sizeof *strip.texts));
    for (size_t i = 0; i <= layout->rows; i++) {
        strip.texts[i] =
            i ? shown(format, &table->cells.items[(i - 1) * table->names.count + position],
                      column.style)
              : escaped(format, column.title);
        size_t width = width_of(strip.texts[i]);
        strip.width = width > strip.width ? width : strip.width;
    }
    memory_check(ARRAY_PUSH(layout->strips, strip));
}

static struct layout lay_out(enum format format, const struct table *table,
                             const struct column *columns, size_t rows) {
    struct layout layout = {.rows = rows < table->rows ? rows : table->rows};
    for (size_t i = 0; !columns && i < table->names.count; i++)
        add_strip(&layout, format, table,
                  (struct column){table->names.items[i], table->names.items[i], STYLE_PLAIN, false},
                  i);
    for (; columns && columns->name; columns++)
        for (size_t i = 0; i < table->names.count; i++)
            if (strcmp(table->names.items[i], columns->name) == 0)
                add_strip(&layout, format, table, *columns, i);
    return layout;
}

static void layout_clear(struct layout *layout) {
    FOR_EACH (strip, layout->strips) {
        for (size_t i = 0; i <= layout->rows; i++)
            free(strip->texts[i]);
        free(strip->texts);
    }
    free(layout->strips.items);
}

static const char *colour_of(const struct strip *strip, size_t line) {
    if (line == 0)
        return "\033[1m";
    if (strip->is_verdict && text_starts_with(strip->texts[line], "costly"))
        return "\033[31m";
    return strip->is_verdict && text_starts_with(strip->texts[line], "minor") ? "\033[33m" : "";
}

static void put_text_line(const struct layout *layout, size_t line) {
    int owed = 0; /* Spaces are printed only before more text. */
    FOR_EACH (strip, layout->strips) {
        int spare = (int)(strip->width - width_of(strip->texts[line]));
        owed += strip->is_numeric ? spare : 0;
        if (*strip->texts[line]) {
            printf("%*s", owed, "");
            put_coloured(colour_of(strip, line), strip->texts[line]);
            owed = 0;
        }
        owed += GUTTER + (strip->is_numeric ? 0 : spare);
    }
    putchar('\n');
}

static void put_markdown_line(const struct layout *layout, size_t line) {
    FOR_EACH (strip, layout->strips)
        printf("| %s ", strip->texts[line]);
    puts("|");
    if (line)
        return;
    FOR_EACH (strip, layout->strips)
        fputs(strip->is_numeric ? "|--:" : "|---", stdout);
    puts("|");
}

void print_table(enum format format, const struct table *table, const struct column *columns,
                 size_t rows) {
    if (print_is_data(format)) {
        (format == FORMAT_CSV ? export_csv : export_json)(stdout, table);
        return;
    }
    struct layout layout = lay_out(format, table, columns, rows);
    for (size_t line = 0; line <= layout.rows; line++)
        (format == FORMAT_TEXT ? put_text_line : put_markdown_line)(&layout, line);
    layout_clear(&layout);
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
    struct layout layout = lay_out(FORMAT_TEXT, table, columns, rows);
    size_t used = 0;
    FOR_EACH (strip, layout.strips)
        used += strcmp(strip->name, name) == 0 ? 0 : strip->width + GUTTER;
    layout_clear(&layout);
    return used + LEAST_ROOM < terminal_width() ? terminal_width() - used : LEAST_ROOM;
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
        printf("### %s\n", heading);
    else
        put_coloured("\033[1m", heading);
    putchar('\n');
    free(heading);
}

static void put_wrapped(const char *text) {
    size_t limit = terminal_width() < PROSE_WIDTH ? terminal_width() : PROSE_WIDTH;
    size_t used = 1;
    for (putchar('-'); *text; text += *text == ' ') {
        size_t length = strcspn(text, " ");
        if (used > 1 && used + 1 + length > limit) {
            fputs("\n ", stdout);
            used = 1;
        }
        printf(" %.*s", (int)length, text);
        used += 1 + length;
        text += length;
    }
    putchar('\n');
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
        put_wrapped(text);
    else
        puts(text);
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
