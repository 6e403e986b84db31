#include "tools/process/toolkit.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/python_packages.h"
#include "base/text.h"
#include "tools/common/memory.h"

static char *find_in(const char *folder, const char *below, const char *name) {
    if (!folder || !*folder)
        return NULL;
    char *path = memory_need(text_format("%s%s/%s", folder, below, name));
    struct stat status;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static char *find_on_path(const char *name) {
    const char *variable = getenv("PATH");
    char *list = memory_need(strdup(variable ? variable : ""));
    char *found = NULL;
    for (char *rest = list; rest && !found;)
        found = find_in(strsep(&rest, ":"), "", name);
    free(list);
    return found;
}

static char *find_in_packages(const char *own_folder, const char *name) {
    /* NVIDIA's for CUDA 13 and later share a folder; those for 12 have one each. */
    static const char places[] = "/{nvidia/cu[0-9]*,nvidia/cuda_nvcc,triton/backends/nvidia}/bin";
    struct folders packages = {0};
    struct folders folders = {0};
    python_packages_of_install(&packages, own_folder);
    python_packages_of_shell(&packages);
    FOR_EACH (path, packages.paths)
        folders_add(&folders, *path, places);
    char *found = NULL;
    FOR_EACH (path, folders.paths)
        found = found ? found : find_in(*path, "", name);
    folders_clear(&folders);
    folders_clear(&packages);
    return found;
}

char *toolkit_find(const char *name) {
    const char *home = getenv("CUDA_HOME");
    char *self = realpath("/proc/self/exe", NULL);
    const char *own_folder = self ? dirname(self) : NULL;
    char *found = find_on_path(name);
    found = found ? found : find_in(home, "/bin", name);
    found = found ? found : find_in(own_folder, "", name); /* Where conda puts them. */
    found = found ? found : find_in_packages(own_folder, name);
    found = found || (home && *home) ? found : find_in("/usr/local/cuda", "/bin", name);
    free(self);
    return found;
}
