/* Changes one kernel's register limit in PTX text. */
#pragma once

#include <stdbool.h>

enum ptx_change {
    PTX_KEEP_LIMIT, /* Adds `number` as the limit, unless the kernel states one or has bounds. */
    PTX_SET_LIMIT,  /* Puts `number` in place of its limit and its launch bounds. */
    PTX_SPILL_TO_SHARED, /* `number` is its largest block, for a kernel without bounds. */
};

/* Whether `text` has the body of that kernel, and not only a declaration. */
bool ptx_edit_defines(const char *text, const char *symbol);

/* Whether the kernel's body, or any function that is not a kernel, has setmaxnreg. */
bool ptx_edit_may_set_registers(const char *text, const char *symbol);

/* The threads of the block that the kernel's .reqntid requires, or 0 if it has none. */
int ptx_edit_required_threads(const char *text, const char *symbol);

/* Replaces `*text`, which must come from malloc. Does nothing if the kernel is not there. */
void ptx_edit(char **text, const char *symbol, enum ptx_change change, int number);

/* 'a' for ".target sm_90a", 'f', or '\0'. */
char ptx_edit_variant(const char *text);
