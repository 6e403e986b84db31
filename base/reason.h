/* How errors are returned: a function returns false or NULL, and leaves a sentence and a code in
 * a struct reason. */
#pragma once

#include <stdbool.h>

#include "base/reason_codes.h"

struct reason {
    char text[640];
    enum reason_code code; /* REASON_FAILED, unless callers must tell this failure from others. */
};

/* Writes the sentence. The arguments may include `why->text`, to add context to an error. */
void reason_format(struct reason *why, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Sets a code, with its sentence from the table. */
void reason_set(struct reason *why, enum reason_code code);

/* For `return fail(why, ...)`. A macro, so that static analysis sees the false. */
#define fail(why, ...) (reason_format(why, __VA_ARGS__), false)
#define fail_as(why, code) (reason_set(why, code), false)
#define fail_memory(why) fail_as(why, REASON_OUT_OF_MEMORY)
