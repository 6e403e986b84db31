/* The right to drive CUPTI's collectors or to wait for the GPU, which one thread has at a time.
 *
 * It differs from a mutex in two ways. Nobody waits for it beyond the deadline. And it can be
 * withheld from all: while a stream is capturing, since a wait would invalidate the capture, and
 * while a context is being destroyed. Take it before the root lock, never after. */
#pragma once

#include <stdbool.h>

/* False if it is withheld, or if another thread has it: at once, or with `wait` at the deadline. */
bool profiler_lock_take(bool wait);
void profiler_lock_release(void);

/* For asserts: whether this thread has it. */
bool profiler_lock_is_mine(void);

/* Says that the holder is starting CUPTI, so that those who wait for the lock allow longer. */
void profiler_lock_set_starting_cupti(bool is_starting);

/* Waits for the holder to let go, and lets nobody take the lock until profiler_lock_allow. These
 * nest. False if the holder did not let go in time, and may still be using CUPTI. */
bool profiler_lock_withhold(void);
void profiler_lock_allow(void);

/* While this is true, the holder should stop waiting for the GPU and let go. */
bool profiler_lock_is_withheld(void);
