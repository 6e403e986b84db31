/* What the callbacks keep for each thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { CALL_MEMO_BYTES = 24 };

struct caller {
    struct open_call {
        bool in_library; /* CUPTI calls back for the calls that a callback makes, too. */
        int depth;       /* Only the outermost of nested driver calls is the program's. */
        _Alignas(void *) char memo[CALL_MEMO_BYTES]; /* From before the call until after it. */
    } open;

    /* Tables from caller_allocate, or NULL. They are freed when the thread ends. */
    struct routine *routines;
    struct cached_handle *handles;

    unsigned launches_until_look; /* The sampler's. */
    bool is_in_use, is_freed_at_end;
};

/* This thread's. It keeps errno. */
struct caller *caller_get(void);

/* A zeroed table, or NULL. On the heap: under LD_PRELOAD, thread-local data comes out of every
 * thread's stack. */
void *caller_allocate(const struct caller *caller, size_t count, size_t bytes);
