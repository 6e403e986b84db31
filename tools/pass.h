/* One run of a program under the library. Each of its processes writes a part, in a folder beside
 * the output, and the parts are merged afterwards. */
#pragma once

#include "schema/merge.h"
#include "tools/child.h"
#include "tools/output.h"

/* Puts the library and the invocation's settings in the environment, and claims the output. */
bool pass_prepare(const struct invocation *invocation, struct output *output, struct reason *why);

struct pass {
    char *folder;
    struct child_result child;
    int parts;
};

/* False, with nothing left behind, if the program cannot be started. */
bool pass_run(struct pass *pass, char *const *command, const struct output *output,
              struct reason *why);

bool pass_merge(struct pass *pass, sqlite3 *database, enum merge_mode mode, struct reason *why);

/* Removes the parts if they have been `saved`, and otherwise says where they are. */
void pass_end(struct pass *pass, bool saved);
