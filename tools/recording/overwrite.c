#include "tools/recording/overwrite.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "collectors/cubin/file/fatbin.h"
#include "schema/database.h"
#include "tools/common/memory.h"

extern const char page_html[];

/* A command can read these without naming them: `python -m train`, an import, an #include. */
static const char *const source_suffixes[] = {".c",   ".cc",     ".cpp", ".cu",  ".cubin", ".cuh",
                                              ".cxx", ".fatbin", ".h",   ".hpp", ".jl",    ".ltoir",
                                              ".ptx", ".py",     ".pyc", ".sh"};

static bool has_source_suffix(const char *path) {
    const char *suffix = strrchr(path, '.');
    for (size_t i = 0; suffix && i < COUNT_OF(source_suffixes); i++)
        if (strcmp(suffix, source_suffixes[i]) == 0)
            return true;
    return false;
}

/* Also under the name that a symbolic link leads to. */
static bool is_source(const char *path) {
    char *target = realpath(path, NULL);
    bool found = has_source_suffix(path) || (target && has_source_suffix(target));
    free(target);
    return found;
}

/* Whether a word of a command names the file, as a whole or in a part, as in --script=train.py
 * and in sh -c 'python train.py'. */
static bool word_names(const char *word, const char *path) {
    static const char *const separator_sets[] = {"=", "'\"", " \t\n'\"=,:;&|<>()@"};
    bool found = files_are_same(word, path);
    for (size_t i = 0; !found && i < COUNT_OF(separator_sets); i++) {
        char *copy = memory_need(strdup(word));
        char *rest = copy;
        for (const char *part; !found && (part = strsep(&rest, separator_sets[i]));)
            found = files_are_same(part, path);
        free(copy);
    }
    return found;
}

static bool is_input(const char *path, const struct invocation *invocation) {
    const char *build = verb_flag(invocation, "build");
    bool found = files_are_same("/dev/stdin", path) || (build && word_names(build, path));
    for (char *const *word = invocation->operands; !found && *word; word++)
        found = word_names(*word, path);
    return found;
}

/* Empty if the file cannot be read. */
static struct bytes read_start(const char *path, uint8_t buffer[CODE_START_BYTES]) {
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = file >= 0 ? read(file, buffer, CODE_START_BYTES) : 0;
    if (file >= 0)
        close(file);
    return (struct bytes){buffer, size > 0 ? (size_t)size : 0};
}

/* Whether the file starts as the page's template does, up to its first placeholder. */
static bool is_report_page(struct bytes start) {
    size_t size = (size_t)(strstr(page_html, "{{") - page_html);
    return start.size >= size && memcmp(start.data, page_html, size) == 0;
}

bool overwrite_check(const char *path, const struct invocation *invocation, struct reason *why) {
    uint8_t buffer[CODE_START_BYTES];
    struct bytes start = read_start(path, buffer);
    struct stat status;
    /* These come first because some file systems show every file as executable. */
    if (stat(path, &status) != 0 || database_is_recording(start.data, start.size) ||
        is_report_page(start))
        return true;
    const char *kind = NULL;
    if (status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH))
        kind = "an executable";
    else if (fatbin_is_code(start) || bytes_start_with(start, "#!") || is_source(path))
        kind = "code";
    else if (invocation && is_input(path, invocation))
        kind = "an input of the command";
    return !kind ||
           fail(why, "%s is %s, which not even --force replaces; give -o another name", path, kind);
}
