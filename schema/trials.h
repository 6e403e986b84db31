/* What `spillscope sweep` and the library tell each other about the launches to replay. They share
 * a folder, and are of one build, so the files hold these structs as they are in memory:
 *
 *   orders          a struct trial_order for each kernel
 *   KEY.variables   the variables of the kernel's module: on each line, a mark and a name
 *   KEY.N.cubin     its variant number N; one without a file is left out
 *   KEY.claim       made by the one process that replays it
 *   KEY.outcome     a struct trial_outcome, from that process */
#pragma once

#include "base/reason.h"
#include "schema/records.h"

enum { TRIAL_MOST_VARIANTS = 40 };

/* The marks of variables. One that the kernel's code may write must be found, to be put back. */
enum { TRIAL_MAY_WRITE = 'w', TRIAL_OTHER_VARIABLE = '-' };

/* The status with which the library ends a program that must not go on. */
enum { TRIAL_EXIT_STATUS = 125 };

struct trial_order {
    int64_t kernel_key;
    struct dimensions dimensions;
    int64_t launches_before; /* So many launches of that shape pass before one is replayed. */
    int64_t usual_ns;        /* Their mean time as shipped. */
};

/* How what a variant writes compares with what the kernel as shipped writes. */
enum comparison {
    COMPARISON_NONE,
    COMPARISON_IDENTICAL,
    COMPARISON_UNREPEATABLE, /* Identical in each 4 kB in which the shipped kernel repeats itself.
                              */
    COMPARISON_DIFFERENT,
};

/* Negative where it was not measured. */
struct trial_figures {
    double ns;       /* The median of its turns. */
    double noise_ns; /* A gain that is no larger did not repeat. */
    double theoretical_occupancy, achieved_occupancy;
    int64_t local_loads, local_stores;
};

struct variant_outcome {
    struct reason reason; /* Why it was not timed; empty if it was. */
    enum comparison comparison;
    struct trial_figures figures;
};

enum trial_end {
    TRIAL_FINISHED,
    TRIAL_REFUSED,        /* It was not replayed, and the program went on unharmed. */
    TRIAL_SPOILED,        /* Its memory could not be put back, so the program was ended. */
    TRIAL_VARIANT_FAILED, /* Variant `culprit` faulted or hung, so the program was ended. */
};

struct trial_outcome {
    enum trial_end end;
    struct reason reason; /* Unless it finished. */
    int culprit;
    double shipped_ns;
    struct variant_outcome variants[TRIAL_MOST_VARIANTS];
};

/* These return a path in `folder`, which the caller frees. NULL without memory. */
char *trials_orders_path(const char *folder);
char *trials_path(const char *folder, int64_t kernel_key, const char *extension);
char *trials_cubin_path(const char *folder, int64_t kernel_key, int variant);

/* As register_sweep.results has it. */
const char *trials_comparison_name(enum comparison comparison);
