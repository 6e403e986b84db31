/* Adds up some of a kernel's accesses, and opens a piece of advice about them. */
#pragma once

#include "tools/advice/advice_list.h"
#include "tools/advice/facts.h"

enum crossing { CROSSING_ANY, CROSSING_A_CALL, CROSSING_NONE };

/* Accesses of one cause. Any other field that is left 0 selects all. */
struct selection {
    enum cause cause;
    unsigned details; /* A bit for each enum detail. */
    enum crossing crossing;
    int register_budget; /* UNKNOWN selects the sites that have none. */
    bool has_function;
    int function;
    bool (*test)(const struct facts *facts, const struct site_facts *site);
};

struct tally {
    struct selection selection;
    double sites, sites_in_loops, sectors, samples;
    double executed; /* UNKNOWN if none was counted. */
    bool is_placed;  /* Counts or samples say which line costs the most. */
    /* Of the line that costs the most; without measurements, the deepest in loops. */
    const char *line;
    int function, lines;
};

bool selection_has(const struct facts *facts, struct selection selection,
                   const struct site_facts *site);
struct tally tally_sites(const struct facts *facts, struct selection selection);

/* Whether there are any, and no measurement shows them to be negligible. */
bool tally_matters(const struct facts *facts, const struct tally *tally);

/* The higher, the earlier its advice comes. */
double tally_weight(const struct facts *facts, const struct tally *tally);

/* Adds advice that starts "TITLE (57% of the traffic), most at LINE: ". With a `line`, the advice
 * is about that one, and the caller says why: it starts "TITLE (57% of the traffic): ". */
struct advice *tally_advise(const struct facts *facts, const struct tally *tally, const char *title,
                            const char *line, struct advice_list *list);

/* Appends " at LINE, LINE and 2 more lines", the worst first; nothing without lines. */
void tally_append_lines(const struct facts *facts, const struct tally *tally,
                        struct advice *advice);
