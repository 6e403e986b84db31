/* What the library keeps for each thread: its own, and those of the program that call it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "inject/policy/trace_schedule.h"

enum { CALL_MEMO_BYTES = 24 };

enum thread_role { THREAD_OF_PROGRAM, THREAD_WRITER, THREAD_WARM_UP };

struct thread_state {
    /* The driver call that the thread is in. */
    struct open_call {
        bool is_in_library; /* CUPTI calls back for the library's own driver calls, too. */
        bool is_watched;    /* It counts as open for a thread that shuts the others out. */
        int depth;          /* Only the outermost of nested driver calls is the program's. */
        _Alignas(void *) char memo[CALL_MEMO_BYTES]; /* From before the call until after it. */
    } call;

    struct launch_pace pace;
    struct cached_handle *handle_cache; /* NULL until threads_allocate_handle_cache. */

    /* These serve only the asserts. */
    enum thread_role role;
    bool has_root_lock, has_profiler_lock;
};

struct thread_state *threads_self(void);

/* Gives this thread a zeroed cache, which is freed when it ends. On failure it stays NULL. */
void threads_allocate_handle_cache(size_t bytes);

/* Runs `work` so that its driver calls are not taken for the program's. Keeps errno. */
void threads_run_as_library(void (*work)(void));

/* The opposite, inside a callback: the driver calls of `work` go through the hooks. */
void threads_run_as_program(void (*work)(void *), void *argument);

/* Whether this is one of the program's threads, inside a hook. */
static inline bool threads_is_in_hook(void) {
    return threads_self()->role == THREAD_OF_PROGRAM && threads_self()->call.is_in_library;
}
