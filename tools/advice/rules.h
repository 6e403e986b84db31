/* The rules of advice. Each is a function of a kernel's facts alone, which adds what it has to say
 * to a list, or nothing. It states only what the facts show: where they are missing, as in format
 * 1, it offers the alternatives. A new rule needs a row in rules.c. */
#pragma once

#include "tools/advice/advice_list.h"
#include "tools/advice/facts.h"

typedef void advice_rule(const struct facts *facts, struct advice_list *list);

/* rules_remarks.c: what the advice stands on. */
advice_rule rule_verdict, rule_undecided, rule_unknown, rule_unlinked, rule_no_lines;

/* rules_build.c: what the compiler did silently. */
advice_rule rule_debug_build, rule_serialised_wgmma, rule_dropped_setmaxnreg;

/* rules_spills.c */
advice_rule rule_register_limit, rule_spills_around_call, rule_role_budget, rule_shared_spills;

/* rules_calls.c */
advice_rule rule_saved_registers, rule_printf_arguments, rule_arguments, rule_calls,
    rule_callee_registers;

/* rules_objects.c */
advice_rule rule_array, rule_parameter_copy;

/* rules_math.c */
advice_rule rule_range_reduction, rule_math_helper;

/* The advice of every rule, in order. It borrows from `facts`. Release it with advice_list_clear.
 */
struct advice_list rules_apply_all(const struct facts *facts);
