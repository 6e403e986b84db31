/* Starts helper threads inside a profiled program. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

/* Starts a joinable thread with every signal blocked, so that none meant for the program is
 * delivered to it. */
bool thread_start(pthread_t *thread, size_t stack_bytes, void *(*body)(void *), void *argument);
