#include "inject/state/threads.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

/* Under LD_PRELOAD this comes out of every thread's stack, so large tables go on the heap. */
static _Thread_local struct thread_state self;

static pthread_key_t cache_key;
static bool has_cache_key;

struct thread_state *threads_self(void) {
    struct thread_state *state = &self;
    /* Otherwise the compiler asks the loader for the address again at each use. */
    __asm__("" : "+r"(state));
    return state;
}

static void free_cache(void *cache) {
    free(cache);
    self.handle_cache = NULL;
}

static void create_cache_key(void) {
    has_cache_key = pthread_key_create(&cache_key, free_cache) == 0;
}

void threads_allocate_handle_cache(size_t bytes) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_cache_key);
    self.handle_cache = has_cache_key ? calloc(1, bytes) : NULL;
    if (self.handle_cache && pthread_setspecific(cache_key, self.handle_cache) != 0)
        free_cache(self.handle_cache);
}

void threads_run_as_library(void (*work)(void)) {
    int saved_errno = errno;
    bool was_in_library = self.call.is_in_library;
    self.call.is_in_library = true;
    work();
    self.call.is_in_library = was_in_library;
    errno = saved_errno;
}

void threads_run_as_program(void (*work)(void *), void *argument) {
    struct open_call outer = self.call;
    self.call = (struct open_call){0};
    work(argument);
    self.call = outer;
}
