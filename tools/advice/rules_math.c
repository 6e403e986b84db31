/* Rules for the math library: which function has the slow path, and what avoids it. */
#include <stdio.h>

#include "tools/advice/callees.h"
#include "tools/advice/rules.h"
#include "tools/advice/tally.h"

enum { LISTED_HELPERS = 4, LISTED_CALLS = 3 };

static bool reduces_range(const struct function_facts *function) {
    return function->is_helper && strstr(function->name, "trig_reduction");
}

/* Outside helpers, the cause `math` is the slow path of sinf and its kin, which is inlined, or the
 * quadrant that the helper for doubles returns. */
static bool is_range_reduction(const struct facts *facts, const struct site_facts *site) {
    if (site->function == UNKNOWN)
        return false;
    const struct function_facts *function = &facts->functions.items[site->function];
    return !function->is_helper || reduces_range(function);
}

static bool calls_slow_path(const struct facts *facts, const struct call_facts *call) {
    return call->line && call->callee != UNKNOWN &&
           reduces_range(&facts->functions.items[call->callee]);
}

/* The helper's sites have the line of one call, but stay as long as any call does. */
static void append_other_calls(const struct facts *facts, const char *named_line,
                               struct advice *advice) {
    int count = 0;
    FOR_EACH (call, facts->calls)
        if (calls_slow_path(facts, call) && strcmp(call->line, named_line) != 0 &&
            count++ < LISTED_CALLS)
            advice_append(advice, "%s%s", count == 1 ? " It is also called at " : ", ", call->line);
    if (count > LISTED_CALLS)
        advice_append(advice, " and %d more", count - LISTED_CALLS);
    if (count)
        advice_append(advice, ".");
}

void rule_range_reduction(const struct facts *facts, struct advice_list *list) {
    struct tally tally =
        tally_sites(facts, (struct selection){.cause = CAUSE_MATH, .test = is_range_reduction});
    if (!tally_matters(facts, &tally))
        return;
    struct advice *advice =
        tally_advise(facts, &tally, "The slow path of sin, cos or tan", NULL, list);
    advice_append(advice, "it reduces huge arguments%s. Use sinpi and cospi, which have none%s.",
                  tally.is_placed ? "" : ", and runs only for those",
                  tally.is_placed ? ", or keep the arguments small" : "");
    if (tally.line)
        append_other_calls(facts, tally.line, advice);
}

void rule_math_helper(const struct facts *facts, struct advice_list *list) {
    int listed = 0;
    for (int i = 1; i < (int)facts->functions.count && listed < LISTED_HELPERS; i++) {
        const struct function_facts *helper = &facts->functions.items[i];
        if (!helper->is_helper || reduces_range(helper))
            continue;
        struct tally tally = tally_sites(
            facts, (struct selection){.cause = CAUSE_MATH, .has_function = true, .function = i});
        if (!tally_matters(facts, &tally))
            continue;
        listed++;
        char title[sizeof "The toolkit's routine for " + sizeof(struct short_name)];
        snprintf(title, sizeof title, "The toolkit's routine for %s",
                 callees_function_name(facts, i).text);
        struct advice *advice = tally_advise(facts, &tally, title, NULL, list);
        if (helper->section != facts->functions.items[0].section)
            advice_append(advice,
                          "it is compiled apart from the kernel, so it saves registers. Build "
                          "without -rdc, or with -dlto.");
        else
            advice_append(advice, "it uses the stack. Only a cheaper function avoids that.");
        if (strstr(helper->name, "_f32_slowpath"))
            advice_append(advice, " With %s=false, which rounds less exactly, it is not called.",
                          strstr(helper->name, "sqrt") ? "-prec-sqrt" : "-prec-div");
    }
}
