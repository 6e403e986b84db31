/* What the callbacks keep for each thread. It is all one variable, found once in a callback,
 * because each thread-local variable of a library costs a call to the loader, and errno one more.
 */
#pragma once

#include <stdbool.h>

enum { CALL_MEMO_BYTES = 24 };

struct caller {
    int *errno_address;
    struct cached_handle *handles; /* For handles.c. */
    unsigned launches;             /* For sampler.c. */

    struct open_call {
        bool in_library; /* CUPTI calls back for the calls that a callback makes, too. */
        int depth;       /* Only the outermost of nested driver calls is the program's. */
        _Alignas(void *) char memo[CALL_MEMO_BYTES]; /* From before the call until after it. */
    } open;
};

/* This thread's. */
struct caller *caller_get(void);
