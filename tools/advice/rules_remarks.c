/* Rules that say what the advice stands on, and what is missing for more. */
#include "tools/advice/rules.h"
#include "tools/advice/tally.h"

enum { FIRST_VERSION_WITH_MARKS = 126 };

static bool has_nothing_to_cure(const struct facts *facts) {
    return strcmp(facts->verdict, "none") == 0 || strcmp(facts->verdict, "never_executed") == 0;
}

void rule_verdict(const struct facts *facts, struct advice_list *list) {
    bool loses_silently = facts->is_debug || facts->serialises_wgmma ||
                          strcmp(facts->registers_set_by, "setmaxnreg_dropped") == 0;
    bool is_minor = strcmp(facts->verdict, "minor") == 0;
    /* The verdict is of local memory and calls alone. */
    if (strcmp(facts->verdict, "costly") == 0 ||
        (loses_silently && (is_minor || has_nothing_to_cure(facts))))
        return;
    struct advice *advice = advice_list_add(list, NULL, NULL, WEIGHT_OPENING + 1);
    if (strcmp(facts->verdict, "none") == 0)
        advice_append(advice, "Nothing to cure: the code has no local access and no call.");
    else if (has_nothing_to_cure(facts))
        advice_append(advice, "Nothing to cure: no local access and no call was executed.");
    else if (is_minor)
        advice_append(advice, "There is little to gain: under 5%% of the kernel's time.");
    else
        advice_append(advice, "%s; nothing was counted%s%s.",
                      facts->by_samples ? "This rests on samples" : "This is static",
                      *facts->uncounted_reason ? ": " : "", facts->uncounted_reason);
}

void rule_undecided(const struct facts *facts, struct advice_list *list) {
    if (*facts->cause_candidates)
        advice_append(advice_list_add(list, NULL, NULL, WEIGHT_OPENING),
                      "The main cause is one of %s; %s.", facts->cause_candidates,
                      facts->cause_reason);
}

void rule_unknown(const struct facts *facts, struct advice_list *list) {
    struct tally tally = tally_sites(facts, (struct selection){.cause = CAUSE_UNKNOWN});
    /* What only the counters saw belongs to the causes that have sites. */
    bool is_own = tally.sites || strcmp(facts->counts_source, "sass") == 0 ||
                  strcmp(facts->main_cause, "unknown") == 0;
    if (!is_own || !tally_matters(facts, &tally))
        return;
    struct advice *advice = tally_advise(facts, &tally, "Accesses of unknown cause", NULL, list);
    if (facts->compiler_version < FIRST_VERSION_WITH_MARKS)
        advice_append(advice,
                      "its compiler leaves no marks on spills. Build it with CUDA 12.6 or later.");
    else if (strcmp(facts->counts_source, "counters") == 0)
        advice_append(advice, "the counters give only totals: %s.", facts->sass_reason);
    else
        advice_append(advice, "they use a pointer that could not be traced to an object.");
}

void rule_unlinked(const struct facts *facts, struct advice_list *list) {
    if (!facts->is_linked)
        advice_append(
            advice_list_add(list, NULL, NULL, WEIGHT_AFTERWORD),
            "This code is from before its device link. For its final registers and stack, "
            "and its callees in other objects, inspect the linked program or library.");
}

void rule_no_lines(const struct facts *facts, struct advice_list *list) {
    bool has_sites = false;
    bool has_lines = false;
    FOR_EACH (site, facts->sites) {
        has_sites |= site->sites > 0;
        has_lines |= site->line != NULL;
    }
    FOR_EACH (call, facts->calls)
        has_lines |= call->line != NULL;
    if (has_sites && !has_lines && !has_nothing_to_cure(facts))
        advice_append(advice_list_add(list, NULL, NULL, WEIGHT_AFTERWORD - 1),
                      "For source lines, build with -lineinfo; it does not change the code.");
}
