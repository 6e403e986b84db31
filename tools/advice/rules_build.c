/* Rules for what the compiler did without an error. */
#include "tools/advice/callees.h"
#include "tools/advice/rules.h"
#include "tools/advice/tally.h"

void rule_debug_build(const struct facts *facts, struct advice_list *list) {
    if (facts->is_debug)
        advice_append(
            advice_list_add(list, NULL, NULL, WEIGHT_BUILD),
            "This is unoptimised debug code, whose stack, registers and calls say little "
            "of a release. Build without -G; -lineinfo in its place keeps the source lines.");
}

void rule_serialised_wgmma(const struct facts *facts, struct advice_list *list) {
    if (!facts->serialises_wgmma)
        return;
    /* A call to a helper does not disturb wgmma. */
    int count = 0;
    const struct call_facts *call = callees_worst_call(facts, callees_is_real_call, &count);
    struct advice *advice =
        advice_list_add(list, call ? "calls" : NULL, call ? call->line : NULL, WEIGHT_SILENT_LOSS);
    advice_append(advice, "Each wgmma waits for the one before");
    if (!call) {
        advice_append(advice, ". Unless the source waits after each, ptxas has serialised the "
                              "pipeline; its message C7510 and those after it say why.");
        return;
    }
    advice_append(advice, ": ");
    callees_append_call(facts, call, advice);
    advice_append(advice, " serialises the wgmma pipeline, whether it runs or not. ");
    /* Out of the loop, it would do the same. */
    struct call_facts anywhere = *call;
    anywhere.loop_depth = 0;
    callees_append_cure(facts, &anywhere, advice);
    if (count > 1)
        advice_append(advice, " The other calls must go too; \"calls\" lists them.");
}

void rule_dropped_setmaxnreg(const struct facts *facts, struct advice_list *list) {
    if (strcmp(facts->registers_set_by, "setmaxnreg_dropped") != 0)
        return;
    struct tally tally = tally_sites(facts, (struct selection){.cause = CAUSE_SPILL});
    struct advice *advice = tally.sites ? tally_advise(facts, &tally, "Spills", NULL, list)
                                        : advice_list_add(list, NULL, NULL, 0);
    advice->weight = WEIGHT_SILENT_LOSS;
    advice_append(advice, "%s compiler dropped setmaxnreg, so every warp has %d registers. ",
                  tally.sites ? "the" : "The", facts->registers);
    if (facts->is_rdc)
        advice_append(advice, "It does that under -rdc: build this kernel without -rdc.");
    else if (facts->launch_bound_threads == UNKNOWN && facts->register_limit == MOST_REGISTERS)
        advice_append(advice, "It needs to know how many the warps start with: give the kernel "
                              "__launch_bounds__(threads, 1).");
    else
        advice_append(advice, "ptxas says why as it compiles the kernel, under \"Potential "
                              "Performance Loss\".");
}
