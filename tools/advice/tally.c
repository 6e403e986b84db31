#include "tools/advice/tally.h"

#include <string.h>

enum { LISTED_LINES = 3 };

bool selection_has(const struct facts *facts, struct selection selection,
                   const struct site_facts *site) {
    int budget = site->register_budget ? site->register_budget : UNKNOWN;
    return site->cause == selection.cause &&
           (!selection.details || selection.details >> site->detail & 1) &&
           (selection.crossing == CROSSING_ANY ||
            site->across_call == (selection.crossing == CROSSING_A_CALL)) &&
           (!selection.register_budget || budget == selection.register_budget) &&
           (!selection.has_function || site->function == selection.function) &&
           (!selection.test || selection.test(facts, site));
}

/* A line, with what ranks it: the first figure that differs decides. */
struct ranked_line {
    const char *line;
    int function;
    double figures[5];
};

static bool is_worse(const struct ranked_line *a, const struct ranked_line *b) {
    for (size_t i = 0; i < COUNT_OF(a->figures); i++)
        if (a->figures[i] != b->figures[i])
            return a->figures[i] > b->figures[i];
    return false;
}

static void rank_line(struct ranked_line worst[LISTED_LINES], struct ranked_line line) {
    for (int i = 0; i < LISTED_LINES; i++)
        if (is_worse(&line, &worst[i])) {
            struct ranked_line displaced = worst[i];
            worst[i] = line;
            line = displaced;
        }
}

/* Without lines, each function stands for one. */
static bool is_same_line(const struct ranked_line *line, const struct site_facts *site) {
    return line->line && site->line
               ? strcmp(line->line, site->line) == 0
               : !line->line && !site->line && line->function == site->function;
}

/* Returns how many lines there are. */
static int find_worst_lines(const struct facts *facts, struct selection selection,
                            struct ranked_line worst[LISTED_LINES]) {
    int lines = 0;
    struct ranked_line line = {.function = UNKNOWN};
    for (int i = 0; i < LISTED_LINES; i++)
        worst[i] = line;
    FOR_EACH (site, facts->sites) {
        if (!site->sites || !selection_has(facts, selection, site))
            continue;
        if (!is_same_line(&line, site)) {
            rank_line(worst, line);
            line = (struct ranked_line){site->line, site->function, {0}};
            lines += site->line != NULL;
        }
        line.figures[0] += facts->by_samples ? site->samples : 0;
        line.figures[1] += site->sectors;
        line.figures[2] += site->executed > 0 ? site->executed : 0;
        line.figures[3] = site->loop_depth > line.figures[3] ? site->loop_depth : line.figures[3];
        line.figures[4] += site->sites;
    }
    rank_line(worst, line);
    return lines;
}

struct tally tally_sites(const struct facts *facts, struct selection selection) {
    struct tally tally = {.selection = selection, .executed = UNKNOWN};
    FOR_EACH (site, facts->sites) {
        if (!selection_has(facts, selection, site))
            continue;
        tally.sites += site->sites;
        tally.sites_in_loops += site->sites_in_loops;
        tally.sectors += site->sectors;
        tally.samples += site->samples;
        if (site->executed >= 0)
            tally.executed = site->executed + (tally.executed < 0 ? 0 : tally.executed);
        tally.is_placed |= facts->by_samples || (site->sites && site->executed > 0);
    }
    struct ranked_line worst[LISTED_LINES];
    tally.lines = find_worst_lines(facts, selection, worst);
    tally.line = worst->line;
    tally.function = worst->function;
    return tally;
}

/* In percent, of the samples or of the traffic. 0 if it is not known. */
static double share_of(const struct facts *facts, const struct tally *tally) {
    double whole = facts->by_samples ? facts->samples : facts->sectors;
    return whole > 0 ? 100 * (facts->by_samples ? tally->samples : tally->sectors) / whole : 0;
}

bool tally_matters(const struct facts *facts, const struct tally *tally) {
    enum cause cause = tally->selection.cause;
    if (!tally->sites && !tally->sectors)
        return false;
    if (facts->by_samples)
        return share_of(facts, tally) >= 0.05 * facts->stall_pct;
    if (*facts->cause_candidates)
        return facts_has_candidate(facts, cause_names[cause]);
    return tally->executed < 0 || share_of(facts, tally) >= 1 ||
           (cause == CAUSE_SPILL_SHARED && tally->executed > 0);
}

double tally_weight(const struct facts *facts, const struct tally *tally) {
    bool is_main = strcmp(facts->main_cause, cause_names[tally->selection.cause]) == 0;
    return (is_main ? WEIGHT_MAIN_CAUSE : 0) + share_of(facts, tally) +
           tally->sites_in_loops / 1e9 + tally->sites / 1e13;
}

struct advice *tally_advise(const struct facts *facts, const struct tally *tally, const char *title,
                            const char *line, struct advice_list *list) {
    struct advice *advice = advice_list_add(list, cause_names[tally->selection.cause],
                                            line ? line : tally->line, tally_weight(facts, tally));
    double share = share_of(facts, tally);
    advice_append(advice, "%s", title);
    if (facts->by_samples)
        advice_append(advice, " (%.1f%% of the samples)", share);
    else if (share > 0 && share < 1)
        advice_append(advice, " (under 1%% of the traffic)");
    else if (share > 0)
        advice_append(advice, " (%.0f%% of the traffic)", share);
    if (!line && tally->line)
        advice_append(advice, ", %s %s",
                      tally->is_placed   ? "most at"
                      : tally->lines > 1 ? "for example at"
                                         : "at",
                      tally->line);
    advice_append(advice, ": ");
    return advice;
}

void tally_append_lines(const struct facts *facts, const struct tally *tally,
                        struct advice *advice) {
    struct ranked_line worst[LISTED_LINES];
    int left = find_worst_lines(facts, tally->selection, worst);
    const char *separator = " at ";
    for (int i = 0; i < LISTED_LINES; i++) {
        if (!worst[i].line)
            continue;
        advice_append(advice, "%s%s", separator, worst[i].line);
        separator = --left == 1 ? " and " : ", ";
    }
    if (left > 0)
        advice_append(advice, " and %d more line%s", left, left == 1 ? "" : "s");
}
