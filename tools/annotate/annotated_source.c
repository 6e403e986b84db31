#include "tools/annotate/annotated_source.h"

#include <stdlib.h>

#include "base/text.h"
#include "tools/annotate/source_file.h"
#include "tools/common/memory.h"

/* Lines without code are given this far from one with code, and in gaps up to this long. */
enum { CONTEXT_LINES = 2, LONGEST_GAP = 12 };

/* Those of `lines`, in their order, and one more. */
#define SOURCE_COLUMNS                                                                   \
    "file line text local_sites samples charged_samples live_registers defined_at_peak " \
    "defined_spills local_loads local_stores causes is_peak warning"

static const char *const state_names[] = {[SOURCE_MISSING] = "missing",
                                          [SOURCE_CHANGED] = "changed",
                                          [SOURCE_OTHER_TIME] = "other_time",
                                          [SOURCE_UNCHECKED] = "unchecked",
                                          [SOURCE_SAME] = "same"};

/* It is ptxas that looks at the files. So where `inspect` ran that, they say nothing of the build.
 */
static struct file_stamp stamp_of(const struct recording *recording, struct row kernel,
                                  const char *path) {
    sqlite3_stmt *row = NULL;
    struct file_stamp stamp = {0};
    if (!row_integer(kernel, "_compiled_from_ptx") &&
        sqlite3_prepare_v2(recording->database,
                           "SELECT debug_line FROM line_tables WHERE cubin_key = ?", -1, &row,
                           NULL) == SQLITE_OK &&
        sqlite3_bind_int64(row, 1, row_integer(kernel, "_cubin_key")) == SQLITE_OK &&
        sqlite3_step(row) == SQLITE_ROW) {
        const uint8_t *data = sqlite3_column_blob(row, 0);
        stamp = file_stamps_find((struct bytes){data, (size_t)sqlite3_column_bytes(row, 0)}, path);
    }
    sqlite3_finalize(row);
    return stamp;
}

/* NULL if there is nothing to say. The caller frees it. */
static char *warning_of(const struct source_file *file, const char *built_path) {
    static const char *const patterns[] = {
        [SOURCE_MISSING] = "%s was not found; --source-dir gives a folder to look in.",
        [SOURCE_CHANGED] = "%s has changed since the build, so figures may stand beside the wrong "
                           "lines.",
        [SOURCE_OTHER_TIME] = "%s may have changed since the build: it has the same size, and "
                              "another time.",
        [SOURCE_UNCHECKED] = "%s cannot be compared with what was built: its size and time "
                             "were not noted then.",
        [SOURCE_SAME] = NULL};
    const char *pattern = patterns[file->state];
    /* Copying gives a file a new time, so that says little of one that was found elsewhere. */
    if (file->state == SOURCE_OTHER_TIME && strcmp(file->path, built_path) != 0)
        pattern = "%s has the size of the file that was built, and another time, as a copy has.";
    return pattern ? memory_need(text_format(pattern, file->path ? file->path : built_path)) : NULL;
}

static const char *text_at(const struct source_file *file, int64_t line) {
    return line >= 1 && (uint64_t)line <= file->lines.count ? file->lines.items[line - 1] : NULL;
}

/* `figures` is the row of `lines`, or NULL for a line without code. */
static void add_line(struct table *source, const char *path, int64_t line, const char *text,
                     const struct row *figures) {
    struct cell *cells = memory_need(calloc(source->names.count, sizeof *cells));
    for (size_t i = 0; i < source->names.count; i++)
        cells[i] = figures && i < figures->table->names.count
                       ? *row_cell(*figures, source->names.items[i])
                       : cell_text(NULL);
    cells[0] = cell_text(path);
    cells[1] = cell_integer(line);
    cells[2] = cell_text(text);
    table_add_row(source, cells);
    free(cells);
}

static void add_context(struct table *source, const char *path, const struct source_file *file,
                        int64_t first, int64_t last) {
    for (int64_t line = first; line <= last; line++)
        if (text_at(file, line))
            add_line(source, path, line, text_at(file, line), NULL);
}

/* Adds the rows of the file that starts at `row`, and returns the row after them. */
static struct row add_lines(struct table *source, struct row row, const struct source_file *file) {
    const char *path = row_text(row, "file");
    int64_t previous = 0;
    for (; row.index < row.table->rows && row_is(row, "file", path); row.index++) {
        int64_t line = row_integer(row, "line");
        bool is_near = previous && line - previous <= LONGEST_GAP + 1;
        if (previous && !is_near)
            add_context(source, path, file, previous + 1, previous + CONTEXT_LINES);
        add_context(source, path, file, is_near ? previous + 1 : line - CONTEXT_LINES, line - 1);
        if (text_at(file, line))
            row_set_text(row, "text", strdup(text_at(file, line)));
        add_line(source, path, line, text_at(file, line), &row);
        previous = line;
    }
    add_context(source, path, file, previous + 1, previous + CONTEXT_LINES);
    return row;
}

void annotated_source_add(const struct recording *recording, struct row kernel,
                          const char *const *source_dirs, struct table *lines, struct table *source,
                          struct table *files) {
    *source = table_with_columns(SOURCE_COLUMNS);
    *files = table_with_columns("file found_at state warning");
    for (struct row row = {lines, 0}; row.index < lines->rows;) {
        const char *path = row_text(row, "file");
        struct source_file file =
            source_file_read(path, stamp_of(recording, kernel, path), source_dirs);
        char *warning = warning_of(&file, path);
        struct row first = {source, source->rows};
        table_add_row(files,
                      (struct cell[]){cell_text(path), cell_text(file.path),
                                      cell_text(state_names[file.state]), cell_text(warning)});
        row = add_lines(source, row, &file);
        if (warning)
            row_set_text(first, "warning", warning);
        source_file_clear(&file);
    }
}
