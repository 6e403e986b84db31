/* The `inlined` variant: what __forceinline__ on a kernel's callees would give. */
#pragma once

#include "base/reason.h"

/* Pastes the functions that the kernel calls directly into it, and those that they call. Recursive
 * functions, calls through pointers and calls to other modules stay calls. Replaces `*text`, which
 * must come from malloc. False, with the text unchanged, if nothing can be pasted. */
bool ptx_inline(char **text, const char *symbol, struct reason *why);
