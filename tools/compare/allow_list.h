/* The kernels that `check` leaves out. */
#pragma once

#include "tools/recording/recording.h"

/* Reads each --allow and --allow-list, warns of the entries that match nothing in a recording from
 * comparison_open, and defines the SQL function is_allowed(id, name, symbol). */
bool allow_list_register(const struct recording *recording, const struct invocation *invocation,
                         struct reason *why);
