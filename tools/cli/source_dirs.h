/* The option --source-dir, of the verbs that read source files. */
#pragma once

#include "tools/cli/verb.h"

// clang-format off
#define FLAG_SOURCE_DIR \
    {"source-dir", 0, "FOLDER", "where to look for sources that moved; may be repeated"}
// clang-format on

/* The folders that were given, and then NULL. The caller frees the list. NULL if one is no folder.
 */
const char **source_dirs_read(const struct invocation *invocation, struct reason *why);
