/* The one way to return an error: a function returns false or NULL and leaves a sentence here. */
#pragma once

#include <stdbool.h>

struct reason {
    char text[640];
};

/* Writes the sentence. The arguments may include `why->text`, to add context to an error. */
void reason_format(struct reason *why, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* For `return fail(why, ...)`. A macro, so that static analysis sees the false. */
#define fail(why, ...) (reason_format(why, __VA_ARGS__), false)
#define fail_memory(why) fail(why, "out of memory")
