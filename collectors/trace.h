/* GPU time, from CUPTI's activity trace. CUPTI has one trace for the process, so this has too. */
#pragma once

#include "collectors/api.h"
#include "schema/records.h"

struct trace_record {
    uint32_t correlation, context_id;
    bool from_graph;
    const char *symbol;
    struct dimensions dimensions;
    uint64_t start_ns;
    int64_t duration_ns; /* Negative if the timestamps are zero or reversed. */
};

/* `deliver` is called for every kernel that ran, on any thread, some time later. */
bool trace_start(const struct api *api, void (*deliver)(const struct trace_record *record),
                 struct reason *why);

/* Tracing is off from the first pause until the last is over. Each pause that succeeds needs a
 * resume. Without a started trace, all of these do nothing. */
bool trace_pause(struct reason *why);
bool trace_resume(struct reason *why);

/* Delivers the finished records; with `everything`, those of unfinished kernels too. */
void trace_flush(bool everything);

int64_t trace_dropped_records(void);
