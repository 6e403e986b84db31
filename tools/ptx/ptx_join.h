/* The `whole_program` variant: the relocatable units of an -rdc program as one module. */
#pragma once

#include <stddef.h>

#include "base/reason.h"

/* Visible names are kept. A name that is local to a unit is changed only if it clashes. The caller
 * frees the result. NULL if a unit is malformed, or two define the same visible name. */
char *ptx_join(const char *const *texts, size_t count, struct reason *why);
