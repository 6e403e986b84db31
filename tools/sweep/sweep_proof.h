/* A sweep's last run: the program with its winners, as `apply` will run it. */
#pragma once

#include "tools/sweep/sweep.h"

/* Withdraws each winner that does not gain there, or that costs other kernels more than it gains,
 * and runs again without it. Stores the images of the run that stands. */
bool sweep_prove(struct sweep *sweep, struct reason *why);
