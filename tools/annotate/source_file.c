#include "tools/annotate/source_file.h"

#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "tools/common/memory.h"

enum { MAX_SOURCE_BYTES = 32 << 20, MAX_SEARCHED_ENTRIES = 200000 };

/* Takes `path` if it is more like the built file than what has been found. */
static void try_path(struct source_file *best, const char *path, struct file_stamp stamp) {
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_SOURCE_BYTES ||
        access(path, R_OK) != 0)
        return;
    enum source_state state = SOURCE_SAME;
    if (!stamp.bytes)
        state = SOURCE_UNCHECKED;
    else if (stamp.bytes != (uint64_t)status.st_size)
        state = SOURCE_CHANGED;
    else if (stamp.modified_s != (uint64_t)status.st_mtime)
        state = SOURCE_OTHER_TIME;
    if (state <= best->state)
        return;
    free(best->path);
    best->path = memory_need(strdup(path));
    best->state = state;
}

/* For /a/b/c.cu: FOLDER/a/b/c.cu, FOLDER/b/c.cu, and FOLDER/c.cu. */
static void try_tails(struct source_file *best, const char *folder, const char *built_path,
                      struct file_stamp stamp) {
    for (const char *tail = built_path; tail; tail = strchr(tail, '/')) {
        tail += *tail == '/';
        char *path = memory_need(text_format("%s/%s", folder, tail));
        try_path(best, path, stamp);
        free(path);
    }
}

static int compare_names(const FTSENT **left, const FTSENT **right) {
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

static void try_whole_tree(struct source_file *best, const char *folder, const char *built_path,
                           struct file_stamp stamp) {
    const char *slash = strrchr(built_path, '/');
    FTS *tree = fts_open((char *[]){(char *)folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, compare_names);
    FTSENT *entry = NULL;
    for (int count = 0; tree && best->state < SOURCE_UNCHECKED && count < MAX_SEARCHED_ENTRIES &&
                        (entry = fts_read(tree));
         count++) {
        if (entry->fts_level > 0 && entry->fts_name[0] == '.')
            fts_set(tree, entry, FTS_SKIP);
        else if (strcmp(entry->fts_name, slash ? slash + 1 : built_path) == 0)
            try_path(best, entry->fts_path, stamp);
    }
    if (tree)
        fts_close(tree);
}

static void split_lines(struct source_file *file, size_t size) {
    char *end = file->text + size;
    for (char *line = (char *)text_skip_byte_order_mark(file->text); line < end;) {
        char *line_end = memchr(line, '\n', (size_t)(end - line));
        line_end = line_end ? line_end : end;
        *line_end = '\0';
        if (line_end > line && line_end[-1] == '\r')
            line_end[-1] = '\0';
        memory_check(ARRAY_PUSH(file->lines, line));
        line = line_end + 1;
    }
}

struct source_file source_file_read(const char *built_path, struct file_stamp stamp,
                                    const char *const *folders) {
    struct source_file file = {0};
    for (const char *const *folder = folders; folder && *folder; folder++)
        try_tails(&file, *folder, built_path, stamp);
    try_path(&file, built_path, stamp);
    for (const char *const *folder = folders; folder && *folder; folder++)
        if (file.state < SOURCE_OTHER_TIME)
            try_whole_tree(&file, *folder, built_path, stamp);
    size_t size = 0;
    file.text = file.path ? files_read(file.path, &size, &(struct reason){0}) : NULL;
    if (file.text)
        split_lines(&file, size);
    else
        source_file_clear(&file);
    return file;
}

void source_file_clear(struct source_file *file) {
    free(file->path);
    free(file->text);
    free(file->lines.items);
    *file = (struct source_file){0};
}
