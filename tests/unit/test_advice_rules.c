/* Each rule of advice alone, on facts that no small program gives at will. */
#include <stdio.h>

#include "tools/advice/rules.h"

#include "tests/unit/unit.h"

#define SET(array, ...)                                     \
    __typeof__(*facts.array.items) array[] = {__VA_ARGS__}; \
    facts.array.items = array;                              \
    facts.array.count = COUNT_OF(array)

static struct facts costly_kernel(void) {
    return (struct facts){.verdict = "costly",
                          .main_cause = "",
                          .cause_candidates = "",
                          .cause_reason = "",
                          .counts_source = "",
                          .registers_set_by = "maxnreg",
                          .register_budgets = "",
                          .occupancy_limiter = "",
                          .sass_reason = "",
                          .uncounted_reason = "",
                          .compiler_version = 130,
                          .registers = 64,
                          .register_limit = 64,
                          .has_details = true,
                          .is_linked = true};
}

/* All that the rule says, a line for each piece. It is good until the next call. */
static const char *said(advice_rule *rule, const struct facts *facts) {
    static char text[4096];
    struct advice_list list = {0};
    size_t length = 0;
    *text = '\0';
    rule(facts, &list);
    advice_list_sort(&list);
    FOR_EACH (advice, list.advice)
        length += (size_t)snprintf(text + length, sizeof text - length, "%s\n", advice->text);
    advice_list_clear(&list);
    return text;
}

#define assert_says(rule, part) assert_non_null(strstr(said(rule, &facts), part))
#define assert_omits(rule, part) assert_null(strstr(said(rule, &facts), part))
#define assert_silent(rule) assert_string_equal(said(rule, &facts), "")

TEST(the_limit_is_to_blame_once_the_live_values_do_not_fit) {
    struct facts facts = costly_kernel();
    SET(functions, {.name = "k"}, {.name = "f(int)"});
    SET(sites, {.cause = CAUSE_SPILL, .across_call = true, .sites = 9, .executed = UNKNOWN});
    SET(calls, {.callee = 1, .saved_bytes = 16, .needed_registers = 62});
    assert_says(rule_spills_around_call, "would fit in registers. Inline f (__forceinline__).");
    assert_silent(rule_register_limit);

    calls->needed_registers = 63;
    assert_says(rule_register_limit, "need about 65 registers");
    assert_silent(rule_spills_around_call);

    calls->needed_registers = UNKNOWN;
    assert_says(rule_spills_around_call, "If the spills stay, the limit");
    assert_omits(rule_spills_around_call, "would fit");
}

TEST(spills_away_from_the_call_blame_the_limit_too) {
    struct facts facts = costly_kernel();
    SET(functions, {.name = "k"}, {.name = "f(int)"});
    SET(sites, {.cause = CAUSE_SPILL, .across_call = true, .sites = 9, .executed = UNKNOWN},
        {.cause = CAUSE_SPILL, .sites = 5, .executed = UNKNOWN});
    SET(calls, {.callee = 1, .saved_bytes = 16, .needed_registers = 40});
    assert_silent(rule_spills_around_call);
    assert_omits(rule_register_limit, "need about");
    sites->sites_in_loops = 9;
    assert_says(rule_spills_around_call, "Inline f");
}

TEST(fewer_blocks_are_advised_only_where_they_give_more_registers) {
    static const struct {
        int threads, registers;
        bool has_room;
    } bounds[] = {{256, 128, true},  {384, 168, false}, {384, 80, true},
                  {288, 168, false}, {512, 128, false}, {1024, 32, true}};
    struct facts facts = costly_kernel();
    SET(sites, {.cause = CAUSE_SPILL, .sites = 9, .executed = UNKNOWN});
    facts.registers_set_by = "launch_bounds";
    for (size_t i = 0; i < COUNT_OF(bounds); i++) {
        facts.launch_bound_threads = bounds[i].threads;
        facts.registers = facts.register_limit = bounds[i].registers;
        assert_int_equal(strstr(said(rule_register_limit, &facts), "fewer blocks") != NULL,
                         bounds[i].has_room);
    }
}

TEST(format_1_does_not_know_that_a_callee_is_outside_loops) {
    struct facts facts = costly_kernel();
    SET(functions, {.name = "k"}, {.name = "f(int)"});
    SET(sites, {.function = 1, .cause = CAUSE_SPILL, .sites = 9, .executed = UNKNOWN});
    assert_says(rule_register_limit, "None of them is in a loop");
    facts.has_details = false;
    assert_omits(rule_register_limit, "loop");
}

TEST(an_index_that_never_runs_is_still_the_reason) {
    struct facts facts = costly_kernel();
    facts.sectors = 100;
    SET(sites,
        {.cause = CAUSE_ARRAY,
         .detail = DETAIL_FIXED,
         .line = "a.cu:1",
         .sites = 9,
         .executed = 9,
         .sectors = 100},
        {.cause = CAUSE_ARRAY, .detail = DETAIL_INDEX, .line = "a.cu:2", .sites = 1});
    assert_says(rule_array, "(100% of the traffic): the index at a.cu:2 is known only");
    assert_omits(rule_array, "spills");
    facts.stack_bytes = 1024;
    assert_says(rule_array, "more than registers can hold");
    facts.sectors = 1e5;
    assert_silent(rule_array);
}

TEST(a_function_that_a_recursion_calls_can_be_inlined) {
    struct facts facts = costly_kernel();
    SET(functions, {.name = "k"}, {.name = "a(int)"}, {.name = "b(int)"}, {.name = "c(int)"},
        {.name = "leaf(int)"});
    SET(calls, {.caller = 0, .callee = 1}, {.caller = 1, .callee = 4}, {.caller = 1, .callee = 2},
        {.caller = 2, .callee = 3}, {.caller = 3, .callee = 1});
    SET(sites, {.function = 1, .cause = CAUSE_CALL_SAVE, .sites = 2, .executed = UNKNOWN});
    assert_says(rule_saved_registers, "a calls itself through b");
    sites->function = 4;
    assert_says(rule_saved_registers, "Inline leaf");
}

TEST(a_square_root_is_not_called_a_sine) {
    struct facts facts = costly_kernel();
    SET(functions, {.name = "k"},
        {.name = "__cuda_sm20_sqrt_rn_f32_slowpath", .is_helper = true, .section = 1});
    SET(sites, {.function = 1, .cause = CAUSE_MATH, .sites = 2, .executed = UNKNOWN});
    assert_says(rule_math_helper, "routine for sqrt");
    assert_says(rule_math_helper, "-prec-sqrt=false");
    assert_silent(rule_range_reduction);

    functions[1].name = "__internal_trig_reduction_slowpathd";
    assert_says(rule_range_reduction, "sin, cos or tan");
    assert_silent(rule_math_helper);

    sites->line = "a.cu:1";
    SET(calls, {.callee = 1, .line = "a.cu:1"}, {.callee = 1, .line = "a.cu:7"});
    assert_says(rule_range_reduction, "It is also called at a.cu:7.");
}

TEST(format_1_blames_printf_only_if_nothing_else_is_called) {
    struct facts facts = costly_kernel();
    facts.has_details = false;
    SET(functions, {.name = "k"}, {.name = "f(int)"});
    SET(sites, {.cause = CAUSE_CALL_ARGS, .sites = 2, .executed = UNKNOWN});
    SET(calls, {.callee = UNKNOWN, .kind = CALL_SYSTEM, .external_name = "vprintf"}, {.callee = 1});
    assert_says(rule_arguments, "Some may be those of printf");
    assert_silent(rule_printf_arguments);

    facts.calls.count = 1;
    assert_says(rule_printf_arguments, "printf takes them that way");
    assert_silent(rule_arguments);
}

TEST(a_silent_loss_is_not_called_nothing_to_cure) {
    struct facts facts = costly_kernel();
    facts.verdict = "none";
    assert_says(rule_verdict, "Nothing to cure");
    facts.serialises_wgmma = true;
    assert_silent(rule_verdict);
    assert_says(rule_serialised_wgmma, "Unless the source waits after each");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_limit_is_to_blame_once_the_live_values_do_not_fit),
        cmocka_unit_test(spills_away_from_the_call_blame_the_limit_too),
        cmocka_unit_test(fewer_blocks_are_advised_only_where_they_give_more_registers),
        cmocka_unit_test(format_1_does_not_know_that_a_callee_is_outside_loops),
        cmocka_unit_test(an_index_that_never_runs_is_still_the_reason),
        cmocka_unit_test(a_function_that_a_recursion_calls_can_be_inlined),
        cmocka_unit_test(a_square_root_is_not_called_a_sine),
        cmocka_unit_test(format_1_blames_printf_only_if_nothing_else_is_called),
        cmocka_unit_test(a_silent_loss_is_not_called_nothing_to_cure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
