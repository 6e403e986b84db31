/* One run of a program under the library. Each of its processes writes a part, in a folder beside
 * the output, and the parts are merged afterwards. */
#pragma once

#include "base/settings.h"
#include "schema/merge.h"
#include "tools/child.h"
#include "tools/output.h"

/* Puts the library and the invocation's settings in the environment, and claims the output. */
bool pass_prepare(const struct invocation *invocation, struct output *output, struct reason *why);

/* The part of it that needs no invocation. */
bool pass_inject_library(struct reason *why);

/* Changes a setting for later passes; NULL unsets it. */
void pass_set(enum setting_id id, const char *text);

struct pass {
    char *folder;
    struct child_result child;
    int parts;
};

/* False, with nothing left behind, if the program cannot be started. Once the program has ended,
 * Ctrl-C waits for pass_end, so save the recording before that. */
bool pass_run(struct pass *pass, char *const *command, struct child_options options,
              const char *beside, struct reason *why);

bool pass_merge(struct pass *pass, sqlite3 *database, enum merge_mode mode, struct reason *why);

/* Removes the parts if they have been `saved`, and otherwise says where they are. */
void pass_end(struct pass *pass, bool saved);
