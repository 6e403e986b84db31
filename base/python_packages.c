#include "base/python_packages.h"

#include <glob.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/text.h"

/* Debian and Fedora put what pip installs in /usr/local, beside a Python in /usr. */
#define PACKAGES_OF(version) "/{local/,}lib{,64}/" version "/{site,dist}-packages"

/* The caller frees the result with globfree(), also if it is empty. */
static glob_t matches(const char *parent, const char *pattern) {
    glob_t found = {0};
    char *whole = parent && *parent ? malloc(2 * strlen(parent) + strlen(pattern) + 1) : NULL;
    if (!whole)
        return found;
    char *end = whole;
    for (; *parent; parent++) {
        if (strchr("\\*?[]{},", *parent))
            *end++ = '\\';
        *end++ = *parent;
    }
    memcpy(end, pattern, strlen(pattern) + 1);
    glob(whole, GLOB_BRACE, NULL, &found);
    free(whole);
    return found;
}

static void add_folder(struct folders *folders, const char *path) {
    char *real = realpath(path, NULL);
    bool is_new = real != NULL;
    FOR_EACH (known, folders->paths)
        is_new = is_new && strcmp(*known, real) != 0;
    if (!is_new || !ARRAY_PUSH(folders->paths, real))
        free(real);
}

void folders_add(struct folders *folders, const char *parent, const char *pattern) {
    glob_t found = matches(parent, pattern);
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_folder(folders, found.gl_pathv[i]);
    globfree(&found);
}

void folders_clear(struct folders *folders) {
    FOR_EACH (path, folders->paths)
        free(*path);
    free(folders->paths.items);
    *folders = (struct folders){0};
}

/* `version` is a name such as python3.12, or a pattern. Debian's own packages have only python3. */
static void add_prefix(struct folders *packages, const char *prefix, const char *version) {
    char *pattern = text_format(PACKAGES_OF("{%s,python3}"), version);
    if (pattern)
        folders_add(packages, prefix, pattern);
    free(pattern);
}

static void add_python_path(struct folders *packages) {
    const char *variable = getenv("PYTHONPATH");
    char *list = variable ? strdup(variable) : NULL;
    for (char *rest = list; rest;)
        folders_add(packages, strsep(&rest, ":"), "");
    free(list);
}

/* Where `pip install --user` puts them. */
static void add_user(struct folders *packages, const char *version) {
    const char *off = getenv("PYTHONNOUSERSITE");
    const char *base = getenv("PYTHONUSERBASE");
    const char *home = getenv("HOME");
    if (off && *off)
        return;
    char *usual = home ? text_format("%s/.local", home) : NULL;
    add_prefix(packages, base && *base ? base : usual, version);
    free(usual);
}

/* Adds a virtual environment's own, if `prefix` is one. Returns whether it hides all others. */
static bool add_virtual(struct folders *packages, const char *prefix) {
    size_t size = 0;
    char *path = text_format("%s/pyvenv.cfg", prefix);
    char *settings = path ? files_read(path, &size, &(struct reason){0}) : NULL;
    bool is_closed = settings && !strstr(settings, "include-system-site-packages = true");
    if (settings)
        add_prefix(packages, prefix, "python3*");
    free(settings);
    free(path);
    return is_closed;
}

/* The folder above that of `file`, with no link followed. The caller frees it. */
static char *prefix_of(const char *file) {
    const char *slash = strrchr(file, '/');
    return slash ? text_format("%.*s/..", (int)(slash - file), file) : strdup("..");
}

bool python_packages_of_interpreter(struct folders *packages, const char *python) {
    char *real = python && access(python, X_OK) == 0 ? realpath(python, NULL) : NULL;
    if (!real)
        return false;
    char *prefix = prefix_of(python);
    char *real_prefix = prefix_of(real);
    const char *name = strrchr(real, '/') + 1;
    const char *version = text_starts_with(name, "python3.") ? name : "python3*";
    add_python_path(packages);
    if (prefix && !add_virtual(packages, prefix)) {
        add_user(packages, version);
        add_prefix(packages, real_prefix, version);
    }
    free(real_prefix);
    free(prefix);
    free(real);
    return true;
}

static bool add_interpreter_in(struct folders *packages, const char *folder, const char *below) {
    char *python = folder && *folder ? text_format("%s%s/python3", folder, below) : NULL;
    bool is_there = python_packages_of_interpreter(packages, python);
    free(python);
    return is_there;
}

void python_packages_of_install(struct folders *packages, const char *own_folder) {
    glob_t found = matches(own_folder, "/.." PACKAGES_OF("python3*") "/spillscope-*.dist-info");
    for (size_t i = 0; i < found.gl_pathc; i++)
        add_folder(packages, dirname(found.gl_pathv[i]));
    if (found.gl_pathc)
        add_interpreter_in(packages, own_folder, "/../bin");
    globfree(&found);
}

void python_packages_of_shell(struct folders *packages) {
    add_interpreter_in(packages, getenv("VIRTUAL_ENV"), "/bin");
    add_interpreter_in(packages, getenv("CONDA_PREFIX"), "/bin");
    const char *variable = getenv("PATH");
    char *list = variable ? strdup(variable) : NULL;
    char *rest = list;
    while (rest && !add_interpreter_in(packages, strsep(&rest, ":"), ""))
        continue;
    free(list);
}
