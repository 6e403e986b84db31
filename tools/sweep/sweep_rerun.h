/* Tries variants by running the whole program again for each, with all kernels changed at once. */
#pragma once

#include "tools/sweep/sweep.h"

/* For the selected kernels that the replay has not stored. Saves after each run. */
bool sweep_rerun(struct sweep *sweep, struct reason *why);
