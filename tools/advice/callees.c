#include "tools/advice/callees.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"
#include "tools/print/labels.h"

/* A part of a helper's symbol, and what the source calls it. The first that fits counts. */
static const char *const helper_names[][2] = {
    {"trig_reduction", "sin, cos or tan"},
    {"pow", "pow"},
    {"lgamma", "lgamma"},
    {"rsqrt", "rsqrt"},
    {"sqrt", "sqrt"},
    {"rcp", "a reciprocal"},
    {"_div", "a division"},
    {"_rem", "a remainder"},
};

/* What the driver supplies: its symbol, its name in the source, and the ways to do without it. */
static const struct system_function {
    const char *symbol, *name, *cure, *cure_in_loop;
} system_functions[] = {
    {"vprintf", "printf", "Remove it, or call __trap() in its place.",
     "Remove it, move it out of the loop, or call __trap() in its place."},
    {"__assertfail", "assert (__assertfail)",
     "Remove it (-DNDEBUG), or call __trap() in its place.",
     "Remove it (-DNDEBUG), move it out of the loop, or call __trap() in its place."},
    {"malloc", "malloc", "Allocate before the launch.", "Allocate before the loop or the launch."},
    {"free", "free", "Free after the launch.", "Free after the loop or the launch."},
};

static const struct system_function *system_function(const char *symbol) {
    for (size_t i = 0; symbol && i < COUNT_OF(system_functions); i++)
        if (strcmp(symbol, system_functions[i].symbol) == 0)
            return &system_functions[i];
    return NULL;
}

static struct short_name as_name(const char *text) {
    struct short_name name;
    snprintf(name.text, sizeof name.text, "%s", text);
    return name;
}

static struct short_name shorten(const char *whole, bool is_helper) {
    for (size_t i = 0; is_helper && i < COUNT_OF(helper_names); i++)
        if (strstr(whole, helper_names[i][0]))
            return as_name(helper_names[i][1]);
    /* nvcc puts a static function in a namespace of its own making. */
    if (text_starts_with(whole, "_INTERNAL_") && strstr(whole, "::"))
        whole = strstr(whole, "::") + 2;
    struct label label = {whole, "", NULL};
    labels_make(&label, 1, sizeof(struct short_name) - sizeof "()");
    struct short_name name = as_name(label.text);
    const char *last = strrchr(label.text, ':');
    /* A label ends at the first bracket. */
    if (strcmp(last ? last + 1 : label.text, "operator") == 0 && strstr(whole, "operator()"))
        snprintf(name.text, sizeof name.text, "%s()", label.text);
    free(label.text);
    return name;
}

struct short_name callees_function_name(const struct facts *facts, int function) {
    const struct function_facts *named = &facts->functions.items[function];
    return function ? shorten(named->name, named->is_helper) : as_name("the kernel");
}

struct short_name callees_name(const struct facts *facts, const struct call_facts *call) {
    const struct system_function *system = system_function(call->external_name);
    if (call->callee != UNKNOWN)
        return callees_function_name(facts, call->callee);
    if (system)
        return as_name(system->name);
    if (call->external_name)
        return shorten(call->external_name, call->kind == CALL_HELPER);
    return as_name(call->kind == CALL_INDIRECT ? "a function pointer" : "a subroutine");
}

void callees_append_call(const struct facts *facts, const struct call_facts *call,
                         struct advice *advice) {
    bool is_unnamed = call->kind == CALL_INDIRECT && call->callee == UNKNOWN;
    advice_append(advice, "the %s%s%s%s", is_unnamed ? "indirect call" : "call to ",
                  is_unnamed ? "" : callees_name(facts, call).text, call->line ? " at " : "",
                  call->line ? call->line : "");
}

/* The first of the calls whose caller is `function` or a later one. */
static size_t first_call_of(const struct facts *facts, int function) {
    size_t low = 0;
    for (size_t high = facts->calls.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (facts->calls.items[middle].caller < function)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int callees_next_in_cycle(const struct facts *facts, int function) {
    size_t count = facts->functions.count;
    int *queue = memory_need(calloc(2 * (count + 1), sizeof *queue));
    int *first_step = queue + count + 1; /* One more than the callee that leads there, or 0. */
    size_t queued = 0;
    queue[queued++] = function;
    for (size_t next = 0; next < queued && !first_step[function]; next++) {
        int caller = queue[next];
        for (size_t i = first_call_of(facts, caller);
             i < facts->calls.count && facts->calls.items[i].caller == caller; i++) {
            int callee = facts->calls.items[i].callee;
            if (callee == UNKNOWN || first_step[callee])
                continue;
            first_step[callee] = next ? first_step[caller] : callee + 1;
            queue[queued++] = callee;
        }
    }
    int found = first_step[function] - 1;
    free(queue);
    return found;
}

bool callees_can_inline(const struct facts *facts, const struct call_facts *call) {
    return call->kind == CALL_DIRECT &&
           (call->callee == UNKNOWN || callees_next_in_cycle(facts, call->callee) == UNKNOWN);
}

static void append_system_cure(const struct call_facts *call, const char *name,
                               struct advice *advice) {
    const struct system_function *system = system_function(call->external_name);
    advice_append(advice, "The driver supplies %s, so it cannot be inlined. %s", name,
                  !system                ? "Do without it."
                  : call->loop_depth > 0 ? system->cure_in_loop
                                         : system->cure);
}

void callees_append_cure(const struct facts *facts, const struct call_facts *call,
                         struct advice *advice) {
    struct short_name name = callees_name(facts, call);
    int next = call->callee == UNKNOWN ? UNKNOWN : callees_next_in_cycle(facts, call->callee);
    /* Whole-program, a callee is compiled into its kernel's section. */
    bool is_apart = call->callee == UNKNOWN || facts->functions.items[call->callee].section !=
                                                   facts->functions.items[call->caller].section;
    if (call->kind == CALL_SYSTEM)
        append_system_cure(call, name.text, advice);
    else if (next != UNKNOWN && next == call->callee)
        advice_append(advice,
                      "Since %s calls itself, it cannot be inlined: turn the recursion into "
                      "a loop.",
                      name.text);
    else if (next != UNKNOWN)
        advice_append(advice,
                      "Since %s calls itself through %s, inlining cannot remove the calls: "
                      "turn the recursion into a loop.",
                      name.text, callees_function_name(facts, next).text);
    else if (call->kind == CALL_INDIRECT)
        advice_append(advice, "The callee is reached through a pointer or a virtual function. A "
                              "switch or a template lets the compiler inline it.");
    else
        advice_append(advice, "Inline %s (__forceinline__%s).", name.text,
                      is_apart ? ", or -dlto across files" : "");
}

bool callees_are_same(const struct call_facts *a, const struct call_facts *b) {
    return a->callee == b->callee && (!a->external_name || !b->external_name ||
                                      strcmp(a->external_name, b->external_name) == 0);
}

bool callees_is_real_call(const struct call_facts *call) {
    return call->kind != CALL_HELPER;
}

static bool is_worse(const struct facts *facts, const struct call_facts *a,
                     const struct call_facts *b) {
    if (a->calls != b->calls)
        return a->calls > b->calls;
    if (facts->by_samples && a->samples != b->samples)
        return a->samples > b->samples;
    return a->loop_depth > b->loop_depth;
}

const struct call_facts *callees_worst_call(const struct facts *facts, call_test *test,
                                            int *count) {
    const struct call_facts *worst = NULL;
    int passed = 0;
    FOR_EACH (call, facts->calls) {
        if (!test(call))
            continue;
        passed++;
        worst = !worst || is_worse(facts, call, worst) ? call : worst;
    }
    if (count)
        *count = passed;
    return worst;
}
