/* Finds the functions that can wait for the host or for another launch: those with a loop that
 * sleeps, or whose exit depends on a poll. docs/cubins.md has the rules. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Sets each function's can_wait. It follows causes_assign, and cannot fail: a function that it
 * cannot judge counts as one that can wait. */
void waits_find(const struct reader *reader);
