#include "tools/print/grid.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/terminal.h"
#include "tools/print/wrap.h"

/* The strips that stand side by side. They borrow their texts, and have widths of their own. */
struct panel {
    struct strip *strips;
    size_t count;
};

static size_t smaller(size_t one, size_t other) {
    return one < other ? one : other;
}

/* With no text wider than `most`. */
static size_t panel_width(struct panel panel, size_t most) {
    size_t width = 0;
    for (const struct strip *strip = panel.strips; strip < panel.strips + panel.count; strip++)
        width += (strip > panel.strips ? GRID_GUTTER : 0) +
                 (strip->is_numeric ? strip->width : smaller(strip->width, most));
    return width;
}

static const char *colour_of(const struct strip *strip, size_t row) {
    if (row == 0)
        return TERMINAL_BOLD;
    if (strip->is_verdict && text_starts_with(strip->texts[row], "costly"))
        return TERMINAL_RED;
    return strip->is_verdict && text_starts_with(strip->texts[row], "minor") ? TERMINAL_YELLOW
                                                                             : TERMINAL_PLAIN;
}

/* Prints the next line of each cell from `rests`. Returns whether any has more. */
static bool put_line(struct panel panel, size_t row, const char **rests) {
    bool has_more = false;
    size_t owed = 0; /* Spaces are printed only before more text. */
    for (size_t i = 0; i < panel.count; i++) {
        const struct strip *strip = &panel.strips[i];
        struct line line = wrap_next(&rests[i], strip->width, true);
        size_t spare = strip->width - smaller(strip->width, line.width);
        owed += strip->is_numeric ? spare : 0;
        if (line.bytes) {
            printf("%*s", (int)owed, "");
            terminal_put(colour_of(strip, row), line.text, line.bytes);
            owed = 0;
        }
        owed += GRID_GUTTER + (strip->is_numeric ? 0 : spare);
        has_more |= *rests[i] != '\0';
    }
    putchar('\n');
    return has_more;
}

static void put_panel(struct panel panel, size_t rows) {
    const char **rests = memory_need(calloc(panel.count + 1, sizeof *rests));
    for (size_t row = 0; row <= rows; row++) {
        for (size_t i = 0; i < panel.count; i++)
            rests[i] = panel.strips[i].texts[row];
        while (put_line(panel, row, rests))
            ;
    }
    free((void *)rests);
}

/* Narrows the widest texts until the panel fits. */
static void squeeze(struct panel panel, size_t limit) {
    size_t most = limit;
    while (panel_width(panel, most) > limit)
        most--;
    for (struct strip *strip = panel.strips; strip < panel.strips + panel.count; strip++)
        strip->width = strip->is_numeric ? strip->width : smaller(strip->width, most);
}

static int compare_texts(const void *left, const void *right) {
    return strcmp(*(char *const *)left, *(char *const *)right);
}

static bool identifies_rows(const struct strip *strip, size_t rows) {
    char **texts = memory_need(calloc(rows + 1, sizeof *texts));
    memcpy((void *)texts, (void *)(strip->texts + 1), rows * sizeof *texts);
    qsort((void *)texts, rows, sizeof *texts, compare_texts);
    size_t distinct = 1;
    while (distinct < rows && strcmp(texts[distinct - 1], texts[distinct]) != 0)
        distinct++;
    free((void *)texts);
    return distinct >= rows;
}

static struct strip row_numbers(size_t rows) {
    struct strip strip = {.is_numeric = true};
    strip.texts = memory_need(calloc(rows + 1, sizeof *strip.texts));
    for (size_t row = 0; row <= rows; row++)
        strip.texts[row] = memory_need(row ? text_format("%zu", row) : strdup("#"));
    strip.width = strlen(strip.texts[rows]);
    return strip;
}

static void strip_clear(struct strip *strip, size_t rows) {
    for (size_t row = 0; strip->texts && row <= rows; row++)
        free(strip->texts[row]);
    free((void *)strip->texts);
}

/* `panel` has room for all strips and one more. */
static void put_in_parts(const struct grid *grid, struct panel panel, size_t limit) {
    const struct strip *next = grid->strips.items;
    const struct strip *end = next + grid->strips.count;
    struct strip numbers = {0};
    if (next->width <= limit / 3 && identifies_rows(next, grid->rows))
        panel.strips[0] = *next++;
    else
        panel.strips[0] = numbers = row_numbers(grid->rows);
    size_t room = limit - panel.strips[0].width;
    while (next < end) {
        size_t left = room;
        for (panel.count = 1; next < end && (panel.count == 1 || next->width + GRID_GUTTER <= left);
             panel.count++) {
            struct strip *strip = &panel.strips[panel.count];
            *strip = *next++;
            strip->width = smaller(strip->width, left - GRID_GUTTER);
            left -= strip->width + GRID_GUTTER;
        }
        put_panel(panel, grid->rows);
        if (next < end)
            putchar('\n');
    }
    strip_clear(&numbers, grid->rows);
}

void grid_print(const struct grid *grid) {
    size_t limit = terminal_width();
    struct panel panel = {memory_need(calloc(grid->strips.count + 1, sizeof *panel.strips)), 0};
    FOR_EACH (strip, grid->strips)
        panel.strips[panel.count++] = *strip;
    if (panel_width(panel, smaller(GRID_LEAST_ROOM, limit)) <= limit) {
        squeeze(panel, limit);
        put_panel(panel, grid->rows);
    } else {
        put_in_parts(grid, panel, limit);
    }
    free(panel.strips);
}

void grid_clear(struct grid *grid) {
    FOR_EACH (strip, grid->strips)
        strip_clear(strip, grid->rows);
    free(grid->strips.items);
}
