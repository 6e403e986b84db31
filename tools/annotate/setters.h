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

/* Says that the instruction at `position` stores or reloads a spill. Do so before any search. */
void setters_note_spill(struct setters *setters, int position, bool is_store, int width_bytes);

/* The position of the instruction that made the value which the register `number` holds after the
 * one at `position`. Values are followed back through moves and spills. Of several, it is the last
 * in the code: so for a sum in a loop, the addition and not the zeroing. UNKNOWN if its function
 * does not set it. */
int setters_find(struct setters *setters, int position, int number);

/* The registers that the store of a spill at `position` stores. Empty for any other. */
struct register_set setters_spilled(const struct setters *setters, int position);

/* Whether searches have become too long. From then on, each gives UNKNOWN. */
bool setters_gave_up(const struct setters *setters);

/* Whether an instruction's text is that of a call to a function. */
bool setters_is_call(const char *text);
