/* One run of a program under the library. Each of its processes writes a recording, called a
 * part, in a folder beside the output, and the parts are merged afterwards. */
#pragma once

#include "schema/merge.h"
#include "tools/process/child.h"

struct recorded_run {
    char *folder;
    struct child_result child;
    int parts;
};

/* Runs `command` to its end, with the parts in a new folder next to the file `beside`. False,
 * with nothing left behind, if it cannot be started. Otherwise call recorded_run_end, and save
 * the recording before that: Ctrl-C is held until then. */
bool recorded_run_execute(struct recorded_run *recorded, char *const *command,
                          struct child_options options, const char *beside, struct reason *why);

/* Merges the parts into `database`, and counts them in `parts`. It stops at one that fails. */
bool recorded_run_merge(struct recorded_run *recorded, sqlite3 *database, enum merge_mode mode,
                        struct reason *why);

/* Removes the parts if they have been `saved`, and otherwise says where they are. */
void recorded_run_end(struct recorded_run *recorded, bool saved);
