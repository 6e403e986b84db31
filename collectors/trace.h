/* GPU time, from CUPTI's activity trace. CUPTI has one trace for the process, so this has too. */
#pragma once

#include "collectors/api.h"
#include "schema/records.h"

struct trace_record {
    uint32_t correlation, context_id, stream_id;
    bool from_graph;
    const char *symbol; /* Once a module has been unloaded, it can be that of a kernel there. */
    struct dimensions dimensions;
    uint64_t start_ns;
    int64_t duration_ns; /* Negative if the timestamps are zero or reversed. */
};

/* Whether it is of the kernel that CUPTI runs for the counters, before the launch that they measure
 * and with that launch's correlation. */
bool trace_is_of_cupti(const struct trace_record *record);

/* `deliver` is called for every kernel that ran, on any thread, some time later. */
bool trace_start(const struct api *api, void (*deliver)(const struct trace_record *record),
                 struct reason *why);

/* Tracing is off from the first pause until the last is over. Each pause that succeeds needs a
 * resume. Without a started trace, all of these do nothing. */
bool trace_pause(struct reason *why);
bool trace_resume(struct reason *why);

/* Turns the trace on if a resume could not. False if it still cannot. */
bool trace_restore(struct reason *why);

/* By the clock of the records. 0 on failure. */
uint64_t trace_now_ns(void);

/* From now on, fills and copies are traced with the kernels, and their records dropped. Those in a
 * graph take device memory in any case, and CUPTI gives it back only if they are traced. */
void trace_include_copies(void);

/* Grows by one as the trace starts to turn on or off, and again once it has. */
int64_t trace_switches(void);

static inline bool trace_is_off_after(int64_t switches) {
    return switches % 4 == 0;
}

static inline bool trace_is_on_after(int64_t switches) {
    return switches % 4 == 2;
}

/* Each record has a slot in device memory for its times. Since records come late, this counts both
 * those that were expected and those that came. */
int64_t trace_slots_used(void);
void trace_expect_slots(int64_t count);

/* Delivers the finished records; with `everything`, those of unfinished kernels too. */
void trace_flush(bool everything);

int64_t trace_dropped_records(void);
