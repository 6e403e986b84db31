/* All that the rules of advice may know of one kernel, as plain data. A number that is not known is
 * UNKNOWN. Texts are borrowed, and never NULL unless it says so. */
#pragma once

#include <string.h>

#include "schema/records.h"

enum { MOST_REGISTERS = 255 };

/* The accesses of one function that agree in all but their figures. */
struct site_facts {
    int function; /* UNKNOWN for traffic that no site accounts for. */
    enum cause cause;
    enum detail detail;
    bool across_call;
    int register_budget; /* 0 without. */
    const char *line;    /* NULL without -lineinfo. */
    int sites, sites_in_loops, loop_depth;
    double executed; /* In a launch; UNKNOWN if it was not counted. */
    double sectors, samples;
};

/* The calls from one line to one callee. */
struct call_facts {
    int caller, callee; /* The callee is UNKNOWN outside the cubin, or with several candidates. */
    enum call_kind kind;
    const char *external_name, *line; /* Either may be NULL. */
    int loop_depth, saved_bytes, needed_registers;
    bool takes_object, takes_copy, takes_arguments;
    double calls; /* In a launch; UNKNOWN if they were not counted. */
    double samples;
};

struct function_facts {
    const char *name;
    bool is_helper, address_taken;
    int section, registers;
    double instructions_per_call; /* 0 if they were not counted. */
    double return_samples;
};

struct facts {
    /* As in kernel_summary; "" for NULL. */
    const char *verdict, *main_cause, *cause_candidates, *cause_reason, *counts_source;
    const char *registers_set_by, *register_budgets, *occupancy_limiter, *sass_reason;
    const char *uncounted_reason;
    const char *line; /* Where the kernel starts. NULL without -lineinfo. */
    int compiler_version, registers, register_limit, launch_bound_threads, stack_bytes;
    bool by_samples;  /* Samples decided the main cause, so they rank the advice too. */
    bool has_details; /* False for format 1, which has none of details, budgets and takes_*. */
    bool is_linked, is_debug, is_rdc, serialises_wgmma, is_stack_unbounded;
    double samples, stall_pct, sectors, system_accesses;

    ARRAY(struct site_facts) sites;         /* By line. */
    ARRAY(struct call_facts) calls;         /* By caller. */
    ARRAY(struct function_facts) functions; /* Each position above is inside this. */
};

/* Whether `cause` is one of cause_candidates. No cause's name ends in that of another. */
static inline bool facts_has_candidate(const struct facts *facts, const char *cause) {
    for (const char *at = facts->cause_candidates; (at = strstr(at, cause)); at++)
        if (at[strlen(cause)] == ',' || !at[strlen(cause)])
            return true;
    return false;
}
