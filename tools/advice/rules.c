#include "tools/advice/rules.h"

static const struct {
    const char *name;
    advice_rule *apply;
    bool holds_for_debug_code; /* The others' cures are for what the optimiser leaves. */
} rules[] = {
    {"debug_build", rule_debug_build, true},
    {"verdict", rule_verdict, true},
    {"undecided", rule_undecided, false},
    {"serialised_wgmma", rule_serialised_wgmma, false},
    {"dropped_setmaxnreg", rule_dropped_setmaxnreg, false},
    {"register_limit", rule_register_limit, false},
    {"spills_around_call", rule_spills_around_call, false},
    {"role_budget", rule_role_budget, false},
    {"shared_spills", rule_shared_spills, false},
    {"saved_registers", rule_saved_registers, false},
    {"printf_arguments", rule_printf_arguments, false},
    {"arguments", rule_arguments, false},
    {"array", rule_array, false},
    {"parameter_copy", rule_parameter_copy, false},
    {"range_reduction", rule_range_reduction, false},
    {"math_helper", rule_math_helper, false},
    {"unknown", rule_unknown, false},
    {"calls", rule_calls, false},
    {"callee_registers", rule_callee_registers, false},
    {"unlinked", rule_unlinked, true},
    {"no_lines", rule_no_lines, false},
};

struct advice_list rules_apply_all(const struct facts *facts) {
    struct advice_list list = {0};
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (facts->is_debug && !rules[i].holds_for_debug_code)
            continue;
        size_t before = list.advice.count;
        rules[i].apply(facts, &list);
        for (; before < list.advice.count; before++)
            list.advice.items[before].rule = rules[i].name;
    }
    advice_list_sort(&list);
    return list;
}
