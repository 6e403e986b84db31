#include "tools/compare/findings.h"

#include "base/text.h"
#include "tools/common/memory.h"

const struct rule findings_rules[] = {
    {"spill_sites", "More register spills", "it has %s spill sites, up from %s", quantity_count},
    {"stack_bytes", "A larger stack", "its stack is %s, up from %s", quantity_bytes},
    {"new_spills", "A new kernel spills", "it is new, and has %s spill sites%.0s", quantity_count},
    {"local_traffic", "More local traffic", "its local traffic is %s a launch, up from %s",
     quantity_count},
    {"max_slowdown", "A slower kernel", "it takes %s, up from %s", quantity_time},
    {"max_spills", "Spills over the limit", "it executes %s spills a launch, over the limit of %s",
     quantity_count},
    {"max_stack", "A stack over the limit", "its stack is %s, over the limit of %s",
     quantity_bytes},
    {"max_registers", "Registers over the limit", "it has %s registers, over the limit of %s",
     quantity_count},
    {"min_occupancy", "Occupancy under the limit",
     "its achieved occupancy is %s, under the limit of %s", quantity_percent},
    {"max_time", "Time over the limit", "it takes %s, over the limit of %s", quantity_time},
    {"sites_in_loops", "More local accesses in loops", "it has %s local sites in loops, up from %s",
     quantity_count},
    {"occupancy_step", "Registers lower the occupancy", "it has %s registers, up from %s",
     quantity_count},
    {"new_stack", "A new kernel has a stack", "it is new, and has a stack of %s%.0s",
     quantity_bytes},
    {"serialised_wgmma", "Serialised wgmma", "its wgmma instructions are serialised%.0s%.0s",
     quantity_count},
    {0},
};

static struct reason what_regressed(struct row row) {
    struct reason what = {0};
    bool is_over = row_number(row, "value") > row_number(row, "bound");
    for (const struct rule *rule = findings_rules; rule->name; rule++)
        if (row_is(row, "rule", rule->name))
            reason_format(&what, rule->sentence, rule->style(row_number(row, "value")).text,
                          rule->style(row_number(row, "bound")).text);
    if (!is_over && row_is(row, "rule", "stack_bytes"))
        reason_format(&what, "its stack has become unbounded");
    if (!is_over && row_is(row, "rule", "new_stack"))
        reason_format(&what, "it is new, and has an unbounded stack");
    if (row_is(row, "rule", "serialised_wgmma") && row_has(row, "line"))
        reason_format(&what, "%s; it has a call", what.text);
    if (row_is(row, "rule", "occupancy_step"))
        reason_format(
            &what,
            "%s, which lowers its theoretical occupancy from %s to %s %s blocks of %.0f threads",
            what.text, quantity_percent(row_number(row, "_occupancy_before")).text,
            quantity_percent(row_number(row, "_occupancy_after")).text,
            row_integer(row, "_is_block_known") ? "with its" : "if it has",
            row_number(row, "_threads"));
    return what;
}

char *findings_sentence(struct row finding) {
    const char *label = row_text(finding, "_label");
    const char *id = row_text(finding, "kernel_id");
    const char *reason = row_text(finding, "reason");
    if (row_is(finding, "status", "regression"))
        return memory_need(
            text_format("%s (%s) regressed: %s%s%s%s%s.", label, id, what_regressed(finding).text,
                        row_has(finding, "cause") ? "; cause: " : "", row_text(finding, "cause"),
                        row_has(finding, "line") ? " at " : "", row_text(finding, "line")));
    if (row_is(finding, "rule", "skipped"))
        return memory_need(text_format("%s cannot be checked: %s.", label, reason));
    if (row_has(finding, "kernel"))
        return memory_need(text_format("%s (%s) cannot be checked for %s: %s.", label, id,
                                       row_text(finding, "rule"), reason));
    return memory_need(text_format("It cannot pass: %s.", reason));
}
