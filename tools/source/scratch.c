#include "tools/source/scratch.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/process/child.h"
#include "tools/process/folder.h"

char *scratch_create(struct reason *why) {
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent == '/' ? parent : "/tmp";
    char *folder = memory_need(text_format("%s/spillscope-XXXXXX", parent));
    if (mkdtemp(folder))
        return folder;
    reason_format(why, "cannot write in %s: %s; set TMPDIR", parent, strerror(errno));
    free(folder);
    return NULL;
}

void scratch_remove(char *folder) {
    if (!folder)
        return;
    folder_empty(folder);
    rmdir(folder);
    free(folder);
    if (child_interruption())
        raise(child_interruption());
}
