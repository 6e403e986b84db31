#include "tools/process/recorded_run.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "tools/common/memory.h"
#include "tools/process/folder.h"
#include "tools/process/injection.h"

static void direct_parts_to(const char *folder) {
    char *pattern = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&pattern, &size));
    for (; *folder; folder++)
        fprintf(out, *folder == '%' ? "%%%c" : "%c", *folder);
    fputs("/%r-%p-%h.db", out);
    memory_check(fclose(out) == 0);
    injection_set(SETTING_OUTPUT, pattern);
    free(pattern);
}

bool recorded_run_execute(struct recorded_run *recorded, char *const *command,
                          struct child_options options, const char *beside, struct reason *why) {
    *recorded = (struct recorded_run){.folder = folder_create(beside, why)};
    if (!recorded->folder)
        return false;
    direct_parts_to(recorded->folder);
    child_hold_signals();
    if (child_run(command, options, &recorded->child, why))
        return true;
    recorded_run_end(recorded, true);
    return false;
}

struct merging {
    struct recorded_run *recorded;
    sqlite3 *database;
    enum merge_mode mode;
    struct reason *why;
};

static bool merge_part(const char *path, void *state) {
    struct merging *merging = state;
    merging->recorded->parts++;
    return merge_file(merging->database, path, merging->mode, merging->why);
}

bool recorded_run_merge(struct recorded_run *recorded, sqlite3 *database, enum merge_mode mode,
                        struct reason *why) {
    return folder_visit(recorded->folder, merge_part,
                        &(struct merging){recorded, database, mode, why});
}

void recorded_run_end(struct recorded_run *recorded, bool saved) {
    if (saved)
        folder_empty(recorded->folder);
    if (rmdir(recorded->folder) != 0 && errno != ENOENT)
        log_line("each process's recording is kept in %s; 'spillscope merge' joins them",
                 recorded->folder);
    free(recorded->folder);
    child_release_signals();
}
