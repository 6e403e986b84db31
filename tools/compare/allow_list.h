/* The kernels that `check` leaves out. */
#pragma once

#include "tools/cli/verb.h"

/* Reads each --allow and --allow-list, and defines the SQL function is_allowed(id, name, symbol).
 */
bool allow_list_register(sqlite3 *database, const struct invocation *invocation,
                         struct reason *why);
