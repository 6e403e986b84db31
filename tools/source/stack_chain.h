/* The chain of calls that takes the most stack. */
#pragma once

#include "tools/print/table.h"

struct stack_chain {
    char *text; /* "kernel > callee > callee". The caller frees it. */
    int64_t bytes;
    bool is_recursive;
    int64_t cycle_bytes; /* What each further level of the recursion adds. */
};

/* Searches the call graph from the kernel. `edges` is the result of show_stack.sql, with its
 * column _label filled, and must have rows. */
struct stack_chain stack_chain_find(const struct table *edges);
