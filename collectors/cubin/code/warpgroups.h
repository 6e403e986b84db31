/* Reads what a function's warpgroups do: how their wgmma overlap, and their budgets of registers.
 */
#pragma once

#include "collectors/cubin/code/model.h"

/* Sets serialises_wgmma, and the register_budget of each access. It follows sites_find. */
bool warpgroups_read(struct reader *reader);
