/* Ends the command when an allocation fails, so that its code needs no path for that. The
 * library, which has a program to protect, must not use this. */
#pragma once

#include <stdbool.h>

/* Says so, and exits with STATUS_BAD_INPUT. */
_Noreturn void memory_ran_out(void);

static inline void memory_check(bool allocated) {
    if (!allocated)
        memory_ran_out();
}

/* Returns `allocated`, and exits if it is NULL. */
static inline void *memory_need(void *allocated) {
    if (!allocated)
        memory_ran_out();
    return allocated;
}
