/* Chooses which cubins of an inspected file stay in the recording, for `annotate`. */
#pragma once

#include "collectors/cubin/file/fatbin.h"
#include "schema/store.h"

/* In order of importance. */
struct cubin_interest {
    int64_t has_lines, sites_in_loops, sites, registers;
};

struct offered_cubin {
    int64_t key;
    struct cubin_interest interest;
    struct code_entry entry;
};

/* Zeroed, it is empty. Release it with free(offered.items). */
struct kept_cubins {
    ARRAY(struct offered_cubin) offered;
};

/* Adds a kernel of the cubin to what speaks for keeping it. */
void kept_cubins_weigh(struct cubin_interest *interest, const struct kernel_record *kernel);

/* The entry's bytes must last until kept_cubins_put. */
void kept_cubins_offer(struct kept_cubins *kept, struct offered_cubin cubin);

/* Compresses and stores the most interesting ones that fit the limits. */
void kept_cubins_put(struct kept_cubins *kept, struct store *store);
