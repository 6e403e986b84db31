/* A library finds a thread-local variable by a call to the loader. The quicker kinds of variable
 * use up room that the program's own libraries may need. So a thread keeps its state in a seat,
 * found by its thread pointer, and in a thread-local variable only if that seat is taken. */
#include "inject/caller.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/slot.h"
#include "inject/usual_path.h"

enum { SEAT_BITS = 6, CACHE_LINE_BYTES = 64 };

static struct seat {
    _Alignas(CACHE_LINE_BYTES) _Atomic(void *) thread; /* NULL if it is free. */
    struct caller caller;
} seats[1 << SEAT_BITS];

static _Thread_local struct caller unseated;
static pthread_key_t ending;
static bool has_ending;

static void *thread_pointer(void) {
#ifdef __x86_64__ /* GCC has the built-in there only from version 11. */
    void *pointer = NULL;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
#else
    return __builtin_thread_pointer();
#endif
}

static struct seat *own_seat(void) {
    return &seats[slot_of((uintptr_t)thread_pointer(), SEAT_BITS)];
}

static void end(void *state) {
    struct caller *caller = state;
    free(caller->routines);
    free(caller->handles);
    *caller = (struct caller){0};
    if (caller != &unseated)
        own_seat()->thread = NULL;
}

static void prepare_ending(void) {
    has_ending = pthread_key_create(&ending, end) == 0;
}

/* A thread that has found its seat taken stays unseated, since it may be inside a call. */
OFF_USUAL_PATH static struct caller *find(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    struct caller *caller = &unseated;
    if (!caller->is_in_use) {
        struct seat *seat = own_seat();
        void *nobody = NULL;
        if (atomic_compare_exchange_strong(&seat->thread, &nobody, thread_pointer()))
            caller = &seat->caller;
        pthread_once(&once, prepare_ending);
        caller->is_in_use = true;
        caller->is_freed_at_end = has_ending && pthread_setspecific(ending, caller) == 0;
    }
    errno = saved_errno;
    return caller;
}

struct caller *caller_get(void) {
    struct seat *seat = own_seat();
    return USUALLY(seat->thread == thread_pointer()) ? &seat->caller : find();
}

void *caller_allocate(const struct caller *caller, size_t count, size_t bytes) {
    return caller->is_freed_at_end ? calloc(count, bytes) : NULL;
}
