/* What device code a file holds: which kernels, in which forms and for which architectures. From
 * that follow the architecture to inspect, and the kernels that inspecting it skips. */
#pragma once

#include "base/containers.h"
#include "collectors/cubin/fatbin.h"
#include "schema/store.h"

struct target {
    int architecture;
    char variant; /* '\0' stands for every variant too. */
};

/* One kind of code, such as cubins for sm_90a. */
struct holding {
    unsigned kind;
    struct target target;
    size_t number; /* In the order found. */
};

/* Zeroed, it is empty. Release it with holdings_clear. */
struct holdings {
    ARRAY(struct holding) all;
    struct held_kernel *kernels;
    struct held_kernel *names; /* The same, with static kernels of one name taken as one. */
    int last_listed_fatbin;    /* The last with an entry whose kernels could be listed. */
    ARRAY(struct skipped_record) unlisted_fatbins;
};

/* Reads "sm_90", "sm_90a" or "90". */
bool holdings_parse_target(const char *text, struct target *target, struct reason *why);

bool holdings_match(struct target target, const struct code_entry *entry);

/* Call it for each entry, in the file's order. `image` is the entry unpacked, or empty if it does
 * not unpack. */
bool holdings_add(struct holdings *holdings, const struct code_entry *entry, struct bytes image,
                  struct reason *why);

/* Checks that there are cubins for `target`. If its architecture is 0 it picks the newest, or the
 * one with the most kernels, by name, if the newest has under half as many, and says so. */
bool holdings_choose(struct holdings *holdings, struct target *target, struct reason *why);

/* Stores each kernel that has no cubin for `target`, and each fatbin that may hide such kernels. */
void holdings_put_skipped(const struct holdings *holdings, struct target target,
                          struct store *store);

void holdings_clear(struct holdings *holdings);
