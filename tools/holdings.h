/* What kinds of device code a file holds, and which architecture to inspect. */
#pragma once

#include "base/containers.h"
#include "collectors/cubin/fatbin.h"

struct target {
    int architecture;
    char variant; /* '\0' stands for every variant too. */
};

struct holding {
    unsigned kind;
    struct target target;
};

/* Zeroed, it is empty. Free `all.items`. */
struct holdings {
    ARRAY(struct holding) all;
};

/* Reads "sm_90", "sm_90a" or "90". */
bool holdings_parse_target(const char *text, struct target *target, struct reason *why);

bool holdings_match(struct target target, const struct code_entry *entry);

bool holdings_add(struct holdings *holdings, const struct code_entry *entry, struct reason *why);

/* Checks that there are cubins for `target`, or picks the newest if its architecture is 0. */
bool holdings_choose(struct holdings *holdings, struct target *target, struct reason *why);
