/* What to call a callee, and how to be rid of the calls to it. */
#pragma once

#include "tools/advice/advice_list.h"
#include "tools/advice/facts.h"

/* Returned by value, so that several can go into one printf. */
struct short_name {
    char text[64];
};

/* Both go by the name that the source has: "pow" for its helper, "printf" for vprintf. */
struct short_name callees_function_name(const struct facts *facts, int function);
struct short_name callees_name(const struct facts *facts, const struct call_facts *call);

/* Appends "the call to NAME at LINE". */
void callees_append_call(const struct facts *facts, const struct call_facts *call,
                         struct advice *advice);

/* The function that `function` calls on the way back to itself, which may be itself; or UNKNOWN. */
int callees_next_in_cycle(const struct facts *facts, int function);

/* Whether __forceinline__ or -dlto would do away with the call. */
bool callees_can_inline(const struct facts *facts, const struct call_facts *call);

/* Appends the sentences that say how to do away with the call: inline it, or what else it takes. */
void callees_append_cure(const struct facts *facts, const struct call_facts *call,
                         struct advice *advice);

bool callees_are_same(const struct call_facts *a, const struct call_facts *b);

typedef bool call_test(const struct call_facts *call);

/* Any call but one to a helper. */
call_test callees_is_real_call;

/* Of the calls that pass `test`, the one that ran the most, or else is the deepest in loops.
 * `count` is set to how many pass, unless it is NULL. NULL if none does. */
const struct call_facts *callees_worst_call(const struct facts *facts, call_test *test, int *count);
