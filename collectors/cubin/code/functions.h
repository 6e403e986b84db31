/* Finds a cubin's functions in its symbol table. A section of code starts with its owner; callees
 * compiled into it follow, as symbols inside the owner's size. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Fills cubin.functions, and the reader's maps from symbols and sections to functions. */
bool functions_read(struct reader *reader);

/* The function of `owner`'s section that holds `offset`, or NULL. */
struct function *functions_at(const struct cubin *cubin, int owner, int64_t offset);

/* Whether `symbol` is a helper: a function that the compiler calls for a division, or the math
 * library for a slow path. */
bool functions_is_helper(const char *symbol);
