/* Finds the folders that pip installs into, such as a virtual environment's site-packages, without
 * running Python. NVIDIA's packages and Triton bring CUPTI and parts of the toolkit there. */
#pragma once

#include "base/containers.h"

/* Folders that exist, each once, the likeliest first. Zeroed, it is empty. Each function appends;
 * without memory it appends less. */
struct folders {
    ARRAY(char *) paths;
};

/* Appends each folder that is `parent` followed by `pattern`. Only
 * `pattern` may have wildcards and braces. An empty or NULL `parent` adds nothing. */
void folders_add(struct folders *folders, const char *parent, const char *pattern);

void folders_clear(struct folders *folders);

/* Those that `python` imports from. It is the path by which it is run: with links followed, it
 * would lead out of a virtual environment. Returns false if there is no such program. */
bool python_packages_of_interpreter(struct folders *packages, const char *python);

/* Those of the environment into which pip installed spillscope, if it did, activated or not.
 * `own_folder` is the bin/ of the tool, or the lib/ of the library. */
void python_packages_of_install(struct folders *packages, const char *own_folder);

/* Those of the active virtual or conda environment, and of the python3 on PATH. */
void python_packages_of_shell(struct folders *packages);
