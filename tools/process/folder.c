#include "tools/process/folder.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"
#include "tools/common/memory.h"

char *folder_create(const char *beside, struct reason *why) {
    char *path = files_absolute(beside, why);
    if (!path)
        return NULL;
    char *folder = memory_need(
        text_format("%.*s/spillscope-parts-XXXXXX", (int)(strrchr(path, '/') - path), path));
    free(path);
    if (mkdtemp(folder))
        return folder;
    reason_format(why, "cannot write beside %s: %s", beside, strerror(errno));
    free(folder);
    return NULL;
}

static bool visit_some(const char *folder, int (*filter)(const struct dirent *),
                       bool (*visit)(const char *path, void *state), void *state) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, filter, versionsort);
    bool visited = true;
    for (int i = 0; i < count; i++) {
        char *path = memory_need(text_format("%s/%s", folder, entries[i]->d_name));
        visited = visited && visit(path, state);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return visited;
}

/* A hidden file is a draft that a killed process left. */
static int is_visible(const struct dirent *entry) {
    return entry->d_name[0] != '.';
}

bool folder_visit(const char *folder, bool (*visit)(const char *path, void *state), void *state) {
    return visit_some(folder, is_visible, visit, state);
}

static bool remove_file(const char *path, void *unused) {
    (void)unused;
    unlink(path);
    return true;
}

void folder_empty(const char *folder) {
    visit_some(folder, NULL, remove_file, NULL);
}
