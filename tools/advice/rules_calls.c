/* Rules for calls: the registers that callees save, arguments in memory, and the calls themselves.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tools/advice/callees.h"
#include "tools/advice/rules.h"
#include "tools/advice/tally.h"
#include "tools/common/memory.h"

enum {
    LISTED_CALLEES = 3,
    REGISTERS_AT_FULL_OCCUPANCY = 32,
};

struct grouped_count {
    char text[32];
};

/* 2,097,152 */
static struct grouped_count grouped(double count) {
    struct grouped_count result = {""};
    char digits[20];
    int length =
        snprintf(digits, sizeof digits, "%.0f", count < 1e18 ? (count > 0 ? count : 0) : 1e18);
    for (int i = 0, at = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            result.text[at++] = ',';
        result.text[at++] = digits[i];
    }
    return result;
}

/* A direct call to `function` if there is one, or else one through a pointer. */
static struct call_facts call_to(const struct facts *facts, int function) {
    FOR_EACH (call, facts->calls)
        if (call->callee == function && call->kind == CALL_DIRECT)
            return *call;
    return (struct call_facts){.callee = function, .kind = CALL_INDIRECT};
}

static struct selection saves_of(int function) {
    return (struct selection){.cause = CAUSE_CALL_SAVE, .has_function = true, .function = function};
}

/* The function whose saves weigh the most, of those with a weight; it loses that. Or UNKNOWN. */
static int take_heaviest(double *weights, size_t count) {
    int heaviest = UNKNOWN;
    for (size_t i = 0; i < count; i++)
        if (weights[i] > 0 && (heaviest == UNKNOWN || weights[i] > weights[heaviest]))
            heaviest = (int)i;
    if (heaviest != UNKNOWN)
        weights[heaviest] = 0;
    return heaviest;
}

void rule_saved_registers(const struct facts *facts, struct advice_list *list) {
    struct tally all = tally_sites(facts, (struct selection){.cause = CAUSE_CALL_SAVE});
    if (!tally_matters(facts, &all))
        return;
    double *weights = memory_need(calloc(facts->functions.count + 1, sizeof *weights));
    FOR_EACH (site, facts->sites)
        if (site->cause == CAUSE_CALL_SAVE && site->function > 0)
            weights[site->function] += (facts->by_samples ? site->samples : site->sectors) +
                                       site->sites_in_loops / 1e9 + site->sites / 1e13;
    int function = UNKNOWN;
    for (int listed = 0; listed < LISTED_CALLEES &&
                         (function = take_heaviest(weights, facts->functions.count)) != UNKNOWN;
         listed++) {
        struct tally tally = tally_sites(facts, saves_of(function));
        if (listed && !tally_matters(facts, &tally))
            break;
        char title[sizeof "Registers saved by " + sizeof(struct short_name)];
        snprintf(title, sizeof title, "Registers saved by %s",
                 callees_function_name(facts, function).text);
        struct advice *advice = tally_advise(facts, &tally, title, NULL, list);
        struct call_facts call = call_to(facts, function);
        advice_append(advice, "each call stores and reloads them. ");
        callees_append_cure(facts, &call, advice);
    }
    free(weights);
}

static bool is_printf(const struct call_facts *call) {
    return call->external_name && strcmp(call->external_name, "vprintf") == 0;
}

static bool is_other_call(const struct call_facts *call) {
    return call->kind == CALL_DIRECT || call->kind == CALL_INDIRECT;
}

/* Format 1 does not say whose arguments they are, unless there is only one kind of call. */
static bool are_all_for_printf(const struct facts *facts) {
    return !facts->has_details && callees_worst_call(facts, is_printf, NULL) &&
           !callees_worst_call(facts, is_other_call, NULL);
}

void rule_printf_arguments(const struct facts *facts, struct advice_list *list) {
    unsigned details = are_all_for_printf(facts) ? 0 : 1U << DETAIL_PRINTF;
    struct tally tally =
        tally_sites(facts, (struct selection){.cause = CAUSE_CALL_ARGS, .details = details});
    if (!tally_matters(facts, &tally))
        return;
    struct advice *advice = tally_advise(facts, &tally, "Arguments passed in memory", NULL, list);
    advice_append(advice, "printf takes them that way");
    if (facts->system_accesses > 0)
        advice_append(advice, ", and makes %s local accesses of its own",
                      grouped(facts->system_accesses).text);
    advice_append(advice, ". Remove it, or print less, or from fewer threads.");
}

static bool takes_arguments(const struct call_facts *call) {
    return call->takes_arguments && !is_printf(call);
}

void rule_arguments(const struct facts *facts, struct advice_list *list) {
    struct selection selection = {.cause = CAUSE_CALL_ARGS, .details = ~(1U << DETAIL_PRINTF)};
    struct tally tally = tally_sites(facts, selection);
    if (are_all_for_printf(facts) || !tally_matters(facts, &tally))
        return;
    const struct call_facts *call = callees_worst_call(facts, takes_arguments, NULL);
    selection.details = 1U << DETAIL_RESULT;
    double results = tally_sites(facts, selection).sites;
    const char *title = !results                 ? "Arguments passed in memory"
                        : results == tally.sites ? "A result returned in memory"
                                                 : "Arguments and a result passed in memory";
    struct advice *advice = tally_advise(facts, &tally, title, call ? call->line : NULL, list);
    if (!call) {
        advice_append(advice, "pass fewer or smaller ones, or inline the callee.%s",
                      !facts->has_details && callees_worst_call(facts, is_printf, NULL)
                          ? " Some may be those of printf."
                          : "");
        return;
    }
    advice_append(advice, "too much for registers goes through ");
    callees_append_call(facts, call, advice);
    advice_append(advice, ". ");
    callees_append_cure(facts, call, advice);
    advice_append(advice, " Or pass fewer or smaller ones.");
}

/* Of the kernel's samples, in percent. */
static double share_of_calls(const struct facts *facts) {
    double samples = 0;
    FOR_EACH (call, facts->calls)
        samples += callees_is_real_call(call) ? call->samples : 0;
    for (size_t i = 1; i < facts->functions.count; i++)
        samples +=
            facts->functions.items[i].is_helper ? 0 : facts->functions.items[i].return_samples;
    return facts->samples > 0 ? 100 * samples / facts->samples : 0;
}

static void append_counted_calls(const struct facts *facts, const struct call_facts *worst,
                                 struct advice *advice) {
    double calls = 0;
    FOR_EACH (call, facts->calls)
        if (call->kind == worst->kind && callees_are_same(call, worst))
            calls += call->calls;
    if (worst->kind == CALL_INDIRECT && worst->callee == UNKNOWN)
        advice_append(advice, "%s indirect calls per launch", grouped(calls).text);
    else
        advice_append(advice, "%s calls per launch to %s", grouped(calls).text,
                      callees_name(facts, worst).text);
    if (worst->callee != UNKNOWN && facts->functions.items[worst->callee].instructions_per_call > 0)
        advice_append(advice, ", of %.0f instructions each",
                      facts->functions.items[worst->callee].instructions_per_call);
}

void rule_calls(const struct facts *facts, struct advice_list *list) {
    int count = 0;
    bool is_main = strcmp(facts->main_cause, "calls") == 0;
    const struct call_facts *call = callees_worst_call(facts, is_other_call, &count);
    bool is_counted = call && call->calls > 0;
    if (!call || call->calls == 0)
        call = callees_worst_call(facts, callees_is_real_call, &count);
    double share = share_of_calls(facts);
    if (!call || call->calls == 0 || (facts->serialises_wgmma && !is_counted) ||
        !(is_counted || is_main || facts_has_candidate(facts, "calls") ||
          (facts->by_samples && share >= 0.05 * facts->stall_pct)))
        return;
    double weight = facts->by_samples ? share : WEIGHT_AFTERWORD;
    struct advice *advice =
        advice_list_add(list, "calls", call->line, is_main ? WEIGHT_MAIN_CAUSE + 100 : weight);
    if (call->calls > 0)
        append_counted_calls(facts, call, advice);
    else
        advice_append(advice, "Calls and returns");
    if (call->calls < 0 && facts->by_samples)
        advice_append(advice, " (%.1f%% of the samples)", share);
    if (call->line)
        advice_append(advice, ", %s %s",
                      call->calls > 0 || facts->by_samples ? "most at"
                      : count > 1                          ? "for example at"
                                                           : "at",
                      call->line);
    advice_append(advice, call->kind == CALL_SYSTEM
                              ? ": such a call is slow when it runs. "
                              : ": each costs a jump, a return and the moves around them. ");
    callees_append_cure(facts, call, advice);
}

void rule_callee_registers(const struct facts *facts, struct advice_list *list) {
    if (strcmp(facts->registers_set_by, "callee") != 0 || !facts->is_linked ||
        strcmp(facts->occupancy_limiter, "warps") == 0 ||
        facts->registers <= REGISTERS_AT_FULL_OCCUPANCY)
        return;
    for (int i = 1; i < (int)facts->functions.count; i++) {
        if (facts->functions.items[i].registers < facts->registers)
            continue;
        struct advice *advice = advice_list_add(list, "calls", NULL, WEIGHT_AFTERWORD);
        struct call_facts call = call_to(facts, i);
        advice_append(advice, "A callee sets the kernel's %d registers, run or not: %s. ",
                      facts->registers, callees_function_name(facts, i).text);
        if (facts->functions.items[i].is_helper)
            advice_append(advice, "Build with -dlto, or without -rdc.");
        else
            advice_append(advice, "%s smaller; \"calls\" lists the next largest.",
                          callees_can_inline(facts, &call) ? "Inline it (-dlto), or make it"
                                                           : "Make it");
        return;
    }
}
