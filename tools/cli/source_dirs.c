#include "tools/cli/source_dirs.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "tools/common/memory.h"

const char **source_dirs_read(const struct invocation *invocation, struct reason *why) {
    const char **folders = memory_need(calloc(invocation->flags.count + 1, sizeof *folders));
    size_t count = 0;
    FOR_EACH (flag, invocation->flags) {
        struct stat status;
        if (strcmp(flag->name, "source-dir") != 0)
            continue;
        if (stat(flag->value, &status) != 0 || !S_ISDIR(status.st_mode)) {
            reason_format(why, "--source-dir: %s is not a folder", flag->value);
            free(folders);
            return NULL;
        }
        folders[count++] = flag->value;
    }
    return folders;
}
