#include "tools/compare/repository.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"
#include "tools/common/memory.h"

/* In a worktree or a submodule, .git is a file. */
static void climb_to_git(char *folder) {
    for (char *end = folder + strlen(folder); end && end > folder;
         end = memrchr(folder, '/', (size_t)(end - folder))) {
        struct stat status;
        char *git = memory_need(text_format("%.*s/.git", (int)(end - folder), folder));
        bool is_root = stat(git, &status) == 0;
        free(git);
        if (is_root) {
            *end = '\0';
            return;
        }
    }
}

char *repository_root(const char *folder, struct reason *why) {
    char *inside = memory_need(text_format("%s/.", folder ? folder : "."));
    char *root = realpath(folder && !*folder ? "" : inside, NULL);
    if (!root)
        reason_format(why, "cannot use the folder '%s': %s", folder ? folder : ".",
                      strerror(errno));
    else if (!folder)
        climb_to_git(root);
    free(inside);
    return root;
}

/* NULL unless `path` leads to a file under `root`. */
static char *file_under(const char *root, const char *path) {
    size_t length = strcmp(root, "/") == 0 ? 0 : strlen(root);
    struct stat status;
    char *real = realpath(path, NULL);
    bool is_under = real && strncmp(real, root, length) == 0 && real[length] == '/' &&
                    stat(real, &status) == 0 && S_ISREG(status.st_mode);
    char *relative = is_under ? memory_need(strdup(real + length + 1)) : NULL;
    free(real);
    return relative;
}

/* Without its "." and "folder/..", which lead nowhere once the build folder has gone. */
static char *shortened(const char *path) {
    char *result = memory_need(calloc(strlen(path) + 2, 1));
    char *end = result;
    for (size_t length = 0; *(path += length + strspn(path + length, "/"));) {
        length = strcspn(path, "/");
        if (length == 2 && text_starts_with(path, "..")) {
            while (end > result && *--end != '/')
                ;
        } else if (length > 1 || *path != '.') {
            *end++ = '/';
            end = mempcpy(end, path, length);
        }
    }
    *end = '\0';
    return result;
}

char *repository_path(const char *root, const char *path) {
    struct stat status;
    if (stat(path, &status) == 0)
        return file_under(root, path);
    char *plain = shortened(path);
    char *found = NULL;
    for (const char *end = plain; end && *end && !found; end = strchr(end + 1, '/')) {
        char *moved = memory_need(text_format("%s%s", root, end));
        found = file_under(root, moved);
        free(moved);
    }
    free(plain);
    return found;
}
