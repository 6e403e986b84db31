/* Lists the device code in a file: which kernels, in which forms and for which architectures.
 * From that follow the architecture to inspect, and the kernels that inspecting it skips. */
#pragma once

#include "base/containers.h"
#include "collectors/cubin/file/fatbin.h"
#include "schema/store.h"

struct target {
    int architecture;
    char variant; /* '\0' stands for every variant too. */
};

/* One kind of code, such as cubins for sm_90a. */
struct code_type {
    unsigned kind;
    struct target target;
    size_t number; /* In the order found. */
};

/* Zeroed, it is empty. Release it with inventory_clear. */
struct inventory {
    ARRAY(struct code_type) types;
    struct listed_kernel *kernels;
    struct listed_kernel *names; /* As `kernels`, with static kernels of one name taken as one. */
    int last_listed_fatbin;      /* The last with an entry whose kernels could be listed. */
    ARRAY(struct skipped_record) unlisted_fatbins;
};

/* Reads "sm_90", "sm90", "compute_90", "90" or "9.0", and each with a variant, as in "sm_90a". */
bool inventory_parse_target(const char *text, struct target *target, struct reason *why);

/* Whether `entry` is a cubin for `target`. */
bool inventory_match(struct target target, const struct code_entry *entry);

/* Call it for each entry, in the file's order. `image` is the entry unpacked, or empty if it does
 * not unpack. Cubins that were compiled from its PTX may follow inventory_choose. */
bool inventory_add(struct inventory *inventory, const struct code_entry *entry, struct bytes image,
                   bool *has_kernels, struct reason *why);

/* Call it after the file's last entry. If the architecture of `target` is 0, it picks that of the
 * newest cubins, or of those with the most kernels, by name, if the newest have under half as many,
 * and says so. Where no cubin has a kernel, it picks that of the newest PTX. */
void inventory_choose(struct inventory *inventory, struct target *target);

bool inventory_has_cubins(const struct inventory *inventory, struct target target);

/* Such as "cubins for sm_80, sm_90a; PTX for sm_90", or "". The caller frees it. */
char *inventory_describe(const struct inventory *inventory);

/* Stores each kernel that has no cubin for `target`, and each fatbin that may hide such kernels. */
void inventory_put_skipped(const struct inventory *inventory, struct target target,
                           struct store *store);

void inventory_clear(struct inventory *inventory);
