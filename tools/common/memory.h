/* The tool, unlike the library, has no program to protect: without memory it stops. */
#pragma once

#include <stdbool.h>

_Noreturn void memory_ran_out(void);

static inline void memory_check(bool allocated) {
    if (!allocated)
        memory_ran_out();
}

static inline void *memory_need(void *allocated) {
    if (!allocated)
        memory_ran_out();
    return allocated;
}
