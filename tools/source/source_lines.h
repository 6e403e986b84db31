/* Decodes a recording's line tables, as SQL functions of (cubin_key, line_address).
 * Each gives NULL for code that was built without -lineinfo.
 *
 *   source_line   "zoo.cu:14": the innermost line that is not in the toolkit's own headers
 *   source_path   the whole path of that line's file
 *   source_chain  "zoo.cu:14 < zoo.cu:22": every line, through inlining, the innermost first */
#pragma once

#include <sqlite3.h>

#include "base/reason.h"

/* Defines them in `database`. Decoded tables are cached until it is closed. */
bool source_lines_register(sqlite3 *database, struct reason *why);
