/* One run of a program under the library. Each of its processes writes a part, in a folder beside
 * the output, and the parts are merged afterwards. */
#pragma once

#include "schema/merge.h"
#include "tools/process/child.h"

struct recorded_run {
    char *folder;
    struct child_result child;
    int parts;
};

/* False, with nothing left behind, if the program cannot be started. Once the program has ended,
 * Ctrl-C waits for recorded_run_end, so save the recording before that. */
bool recorded_run_execute(struct recorded_run *recorded, char *const *command,
                          struct child_options options, const char *beside, struct reason *why);

bool recorded_run_merge(struct recorded_run *recorded, sqlite3 *database, enum merge_mode mode,
                        struct reason *why);

/* Removes the parts if they have been `saved`, and otherwise says where they are. */
void recorded_run_end(struct recorded_run *recorded, bool saved);
