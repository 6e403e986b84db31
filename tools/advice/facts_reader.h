/* Reads the facts of one kernel, or of all, in four queries. */
#pragma once

#include "tools/advice/facts.h"
#include "tools/recording/recording.h"

/* A table in the order of kernel_key, and the first row that has not been taken. */
struct cursor {
    struct table table;
    size_t next;
};

struct facts_reader {
    struct facts facts; /* Of the kernel that facts_reader_next gave last. */
    struct cursor kernels, functions, sites, calls;
};

/* With a key of UNKNOWN, reads every kernel, and needs summary_make. Close the reader also after a
 * failure. */
bool facts_reader_open(struct facts_reader *reader, const struct recording *recording,
                       int64_t kernel_key, struct reason *why);

/* Fills reader->facts, and returns the kernel's id. NULL after the last. */
const char *facts_reader_next(struct facts_reader *reader);

void facts_reader_close(struct facts_reader *reader);
