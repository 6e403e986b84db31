/* Rules for objects in the frame: what keeps an array there, and why a parameter is copied. */
#include "tools/advice/callees.h"
#include "tools/advice/rules.h"
#include "tools/advice/tally.h"

enum { LISTED_CALLEES = 3 };

static struct tally tally_detail(const struct facts *facts, enum cause cause, enum detail detail) {
    return tally_sites(facts, (struct selection){.cause = cause, .details = 1U << detail});
}

static bool takes_object(const struct call_facts *call) {
    return call->takes_object;
}

static bool takes_copy(const struct call_facts *call) {
    return call->takes_copy;
}

static bool has_recursion(const struct facts *facts) {
    /* Through a pointer, it cannot be ruled out. */
    FOR_EACH (call, facts->calls)
        if (call->kind == CALL_INDIRECT ||
            (call->callee != UNKNOWN && call->callee <= call->caller &&
             callees_next_in_cycle(facts, call->callee) != UNKNOWN))
            return true;
    return false;
}

/* An index puts the whole array in memory, even if it never runs. */
static void append_index_cures(const struct facts *facts, const struct tally *indices,
                               const struct tally *counters, struct advice *advice) {
    /* A read by k == index is no cure: the optimiser turns it back into a[index]. */
    if (indices->sites) {
        advice_append(advice, "the index");
        tally_append_lines(facts, indices, advice);
        advice_append(advice,
                      " is known only at run time. For each constant k in turn, read by "
                      "x = k <= index ? a[k] : x, and write by a[k] = k == index ? x : a[k].");
    }
    if (counters->sites) {
        advice_append(advice, "%s index", indices->sites ? " The" : "the");
        tally_append_lines(facts, counters, advice);
        advice_append(advice,
                      " follows a loop that is not fully unrolled. Give that loop a constant "
                      "trip count and #pragma unroll.");
    }
    advice_append(advice, " Or move the array to shared memory");
    if (facts->stack_bytes > 0)
        advice_append(advice, ", at up to %d bytes a thread", facts->stack_bytes);
    advice_append(advice, ".");
    if (facts->stack_bytes > 4 * MOST_REGISTERS)
        advice_append(advice, " The stack is more than registers can hold, so constant indices may "
                              "turn some of it into spills.");
}

/* An object stays in memory while any callee takes its address, so this names the others. */
static void append_other_takers(const struct facts *facts, const struct call_facts *first,
                                struct advice *advice) {
    const struct call_facts *named[1 + LISTED_CALLEES] = {first};
    size_t count = 1;
    bool has_more = false;
    FOR_EACH (call, facts->calls) {
        bool is_new = call->takes_object;
        for (size_t i = 0; is_new && i < count; i++)
            is_new = !callees_are_same(call, named[i]);
        has_more |= is_new && count == COUNT_OF(named);
        if (is_new && !has_more)
            named[count++] = call;
    }
    for (size_t i = 1; i < count; i++)
        advice_append(advice, "%s%s", i == 1 ? " Addresses also go to " : ", ",
                      callees_name(facts, named[i]).text);
    if (count > 1)
        advice_append(advice, "%s.", has_more ? " and more" : "");
}

void rule_array(const struct facts *facts, struct advice_list *list) {
    struct tally all = tally_sites(facts, (struct selection){.cause = CAUSE_ARRAY});
    if (!tally_matters(facts, &all))
        return;
    struct tally indices = tally_detail(facts, CAUSE_ARRAY, DETAIL_INDEX);
    struct tally counters = tally_detail(facts, CAUSE_ARRAY, DETAIL_LOOP_INDEX);
    const struct call_facts *call = callees_worst_call(facts, takes_object, NULL);
    bool is_indexed = indices.sites || counters.sites;
    bool has_alloca = facts->has_details && facts->is_stack_unbounded && !has_recursion(facts);
    const char *line = has_alloca       ? NULL
                       : indices.sites  ? indices.line
                       : counters.sites ? counters.line
                       : call           ? call->line
                                        : NULL;
    struct advice *advice =
        tally_advise(facts, &all, "An array or object in local memory", line, list);
    if (has_alloca) {
        advice_append(advice,
                      "the stack grows at run time, by alloca. Give that array a fixed size "
                      "and constant indices, or move it to shared memory.");
    } else if (is_indexed || call) {
        if (is_indexed)
            append_index_cures(facts, &indices, &counters, advice);
        if (!call)
            return;
        advice_append(advice,
                      is_indexed ? " Besides, an address goes to " : "its address goes to ");
        callees_append_call(facts, call, advice);
        advice_append(advice, ". ");
        callees_append_cure(facts, call, advice);
        if (!is_indexed)
            advice_append(advice, " Or pass and return by value.");
        append_other_takers(facts, call, advice);
    } else if (tally_detail(facts, CAUSE_ARRAY, DETAIL_FIXED).sites == all.sites && all.sites) {
        advice_append(advice,
                      "every offset is a constant, and no call was seen to use its address. "
                      "Look for volatile, a struct that is passed by value, or a pointer to it "
                      "that is stored, compared or chosen at run time.");
    } else {
        advice_append(advice,
                      "it is indexed at run time, or its address is taken. Make the indices "
                      "constant, or inline what takes the address; or move it to shared "
                      "memory.");
    }
}

void rule_parameter_copy(const struct facts *facts, struct advice_list *list) {
    struct tally all = tally_sites(facts, (struct selection){.cause = CAUSE_PARAM_COPY});
    if (!tally_matters(facts, &all))
        return;
    struct tally changes = tally_detail(facts, CAUSE_PARAM_COPY, DETAIL_CHANGE);
    const struct call_facts *call = callees_worst_call(facts, takes_copy, NULL);
    /* The stores that make the copy are scheduled anywhere, so their lines would mislead. */
    struct advice *advice = tally_advise(facts, &all, "A copied kernel parameter",
                                         changes.sites ? changes.line : facts->line, list);
    advice_append(advice, "the kernel%s%s copies it to the stack", facts->line ? " at " : "",
                  facts->line ? facts->line : "");
    if (!facts->has_details) {
        advice_append(advice, ". It needs no copy if it is const __grid_constant__, and is neither "
                              "modified nor assigned to a variable.");
        return;
    }
    if (changes.sites) {
        advice_append(advice, ", and changes the copy");
        tally_append_lines(facts, &changes, advice);
        advice_append(advice, ". Leave the parameter as it is, and keep what changes in variables "
                              "of its own.");
        return;
    }
    if (call) {
        advice_append(advice, ", and the copy's address goes to ");
        callees_append_call(facts, call, advice);
    }
    /* The code does not say whether the parameter is a __grid_constant__ already. */
    advice_append(advice,
                  ". Use a const reference to the parameter in place of any copy; that needs "
                  "no stack if the parameter is a __grid_constant__.");
    if (call && callees_can_inline(facts, call))
        advice_append(advice, " Or inline %s.", callees_name(facts, call).text);
}
