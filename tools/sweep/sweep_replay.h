/* Tries all variants in one run of the program, in which the library replays one launch of each
 * kernel. It runs again only if a replay has had to end the program. */
#pragma once

#include "tools/sweep/sweep.h"

/* Each selected kernel that has PTX is afterwards stored, or has a reason in `not_replayed`. */
bool sweep_replay(struct sweep *sweep, struct reason *why);
