#include "tools/process/toolkit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/common/memory.h"

char *toolkit_find(const char *name) {
    const char *path = getenv("PATH");
    const char *home = getenv("CUDA_HOME");
    char *folders =
        memory_need(text_format("%s:%s/bin", path ? path : "", home ? home : "/usr/local/cuda"));
    char *found = NULL;
    char *rest = NULL;
    for (char *folder = strtok_r(folders, ":", &rest); folder && !found;
         folder = strtok_r(NULL, ":", &rest)) {
        char *candidate = memory_need(text_format("%s/%s", folder, name));
        if (access(candidate, X_OK) == 0)
            found = candidate;
        else
            free(candidate);
    }
    free(folders);
    return found;
}
