/* What a sweep tries: for each kernel of the program as shipped, its PTX and its limits. */
#pragma once

#include "tools/print/table.h"

enum { MAX_LIMITS = 32, FEWEST_REGISTERS = 16, MOST_REGISTERS = 255 };

enum variant_kind { VARIANT_CONTROL, VARIANT_LIMIT, VARIANT_SMEM_SPILL };

/* One run. `step` is the position in each kernel's limits. */
struct variant {
    enum variant_kind kind;
    int step;
};

struct limits {
    int at[MAX_LIMITS];
    int count;
};

struct swept_module {
    uint64_t checksum; /* Of the image that the program loads. */
    char *ptx;
    ARRAY(int64_t) cubin_keys;
};

struct swept_kernel {
    struct row facts; /* In plan.facts. */
    bool is_selected;
    int module;                        /* Its position, or UNKNOWN. */
    int block_threads;                 /* Of its largest block. */
    const struct explanation *refusal; /* Why no variant is made of it, or NULL. */
    struct limits limits;
    uint64_t control_code;

    /* Of the variant that is being run. */
    int64_t key;          /* UNKNOWN if it is not run as this variant. */
    struct reason reason; /* Empty if there is none. */
};

struct plan {
    struct table facts;
    ARRAY(struct swept_kernel) kernels;
    ARRAY(struct swept_module) modules;
    int steps;
};

/* The most registers for each thread with which a block of this size can launch. */
int sweep_plan_most_registers(int block_threads);

/* Reads "32,48,64". */
bool sweep_plan_parse_limits(const char *text, struct limits *limits, struct reason *why);

/* Fills a zeroed plan from `database`, the recording of the program as shipped. `folder` holds
 * the PTX that the library wrote; with NULL, the user's build makes the variants. Without
 * `given` limits, each kernel gets those at which its occupancy steps. Fails if no kernel is
 * selected. Release the plan with sweep_plan_clear, also after a failure. */
bool sweep_plan_make(struct plan *plan, sqlite3 *database, const char *folder,
                     const struct limits *given, struct reason *why);
void sweep_plan_clear(struct plan *plan);

/* The kernel's limit in this variant: UNKNOWN for none, and 0 if it has no part in it. */
int sweep_plan_limit(const struct swept_kernel *kernel, struct variant variant);
