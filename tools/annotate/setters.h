/* Which instruction set the value that a register holds, by following a listing's branches back. */
#pragma once

#include "tools/annotate/listing.h"

/* The addresses that a function takes. */
struct function_span {
    uint64_t start, end;
};

struct setters;

/* Borrows `listing`. */
struct setters *setters_create(const struct listing *listing, const struct function_span *functions,
                               size_t function_count);
void setters_free(struct setters *setters);

/* The position of the instruction that set the register `number`, as it is before the one at
 * `position`. Of several, it is the last in the code: so for a sum in a loop, the addition and not
 * the zeroing. UNKNOWN if its function does not set it. */
int setters_find(struct setters *setters, int position, int number);

/* Whether searches have become too long. From then on, each gives UNKNOWN. */
bool setters_gave_up(const struct setters *setters);

/* Whether an instruction's text is that of a call to a function. */
bool setters_is_call(const char *text);
