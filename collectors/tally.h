/* Joins the counts of one launch, given instruction by instruction, with the kernel's code. */
#pragma once

#include "base/reason.h"
#include "schema/records.h"

enum sass_metric {
    SASS_EXECUTED,
    SASS_LOCAL_LOADS,
    SASS_LOCAL_STORES,
    SASS_LOCAL_SECTORS,
    SASS_ACTIVE_THREADS,
    SASS_METRIC_COUNT
};

struct instruction_counts;

/* Set `kernel`, and zero the rest. */
struct tally {
    const struct kernel_record *kernel;
    struct instruction_counts *instructions;
    bool out_of_memory;
};

/* `symbol` names a section's function, and `offset` is within that section. */
void tally_add(struct tally *tally, const char *symbol, uint32_t offset, enum sass_metric metric,
               int64_t value);

/* The result for a launch of `warps` warps, which the caller frees. NULL if the counts cannot be
 * that launch's. */
struct sass_record *tally_result(const struct tally *tally, int64_t warps, struct reason *why);

void tally_clear(struct tally *tally);
