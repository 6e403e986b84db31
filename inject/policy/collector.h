/* What a collector is: a source of numbers that runs on one launch, alone in its context. Each is
 * a row of the table in measure/collectors.c. The policy, the budget and the handling of failures
 * know a collector only by its row. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/reason_codes.h"
#include "base/settings.h"

/* A shape gets them in this order. */
enum collector_id {
    COLLECTOR_NONE, /* A plain launch, which is only traced. */
    COLLECTOR_COUNTERS,
    COLLECTOR_CLOCK, /* The host times the launch, and sees that it needs no later one to end. */
    COLLECTOR_SASS,
    COLLECTOR_SAMPLING, /* Not for one launch: see measure/sampling_phases.h. */
    COLLECTOR_COUNT
};

/* Declares `id`, which is each collector in turn. */
#define FOR_EACH_COLLECTOR(id) \
    for (enum collector_id(id) = COLLECTOR_NONE + 1; (id) < COLLECTOR_COUNT; (id)++)

/* What has happened to one shape. Zeroed, but for alone_ns, nothing has. */
struct progress {
    int attempts, attempts_of[COLLECTOR_COUNT];
    bool has_result[COLLECTOR_COUNT];
    int64_t plain_launches;    /* Since the last attempt. */
    int64_t alone_ns;          /* Negative until a launch has ended alone. */
    int64_t instructions;      /* Of a launch; 0 until the counters have been read. */
    bool was_timed_for_budget; /* A launch ran alone, only to say what the shape is worth. */
    bool outlasted_deadline;   /* A measurement ran past the deadline, and was lost. */
};

/* What else a decision depends on: the settings, the kernel's code, and its context. */
struct conditions {
    const struct collector *collectors; /* The table, by id. */
    bool has_failed[COLLECTOR_COUNT];   /* In this context. */
    enum counters_mode counters_mode;
    enum sass_mode sass_mode;
    enum sampling_mode sampling_mode; /* SAMPLING_NEVER also where sampling has failed. */
    bool has_sites; /* The code has local accesses or calls, or could not be read. */
    bool communicates;
    enum { WAITS_NEVER, WAITS_MAYBE, WAITS_UNKNOWN } waits; /* As the code tells. */
    bool can_patch_eagerly, uses_one_stream;
    bool is_rerun;
    int64_t deadline_ns;
};

struct context;
struct shape;

/* Any function may be NULL. */
struct collector {
    /* When it runs. These are pure, and are in rules.h. */

    /* Why a shape is not to get it, or NULL. Without this, the policy never picks it. */
    const struct explanation *(*refusal)(const struct progress *, const struct conditions *);
    /* Whether a launch must have ended alone before this one runs. */
    bool (*needs_time_alone)(const struct progress *, const struct conditions *);
    /* Whether `refusal` may change once the results that wait have been read. */
    bool (*needs_results_read)(const struct progress *, const struct conditions *);
    /* The collector whose result is missing if this one fails. */
    enum collector_id serves;

    /* What it excludes, and what it costs. */

    /* One context of a GPU at a time can have the range profiler. */
    bool uses_range_profiler;
    /* It must be stopped before a collector that uses the range profiler starts. */
    bool excludes_range_profiler;
    /* The launch then cannot be traced, all of its time is charged to the budget, and whatever
     * other threads launched meanwhile would be patched too. */
    bool patches_code;
    /* How long the program waits for the launch, if not for one deadline. */
    int64_t (*wait_limit_ns)(const struct progress *, int64_t deadline_ns);

    /* How it is driven: with the profiler lock, and the context current and idle. Those that
     * return an explanation return NULL on success, and have undone what they did on failure. */

    /* Whatever takes long, or is needed only once. */
    const struct explanation *(*start)(struct context *);
    /* Right before the launch. */
    const struct explanation *(*begin)(struct context *, const struct conditions *);
    /* Once it has ended. With a `failure`, drops the result and returns that. */
    const struct explanation *(*end)(struct context *, struct shape *,
                                     const struct explanation *failure);
    /* Gives the shapes the results that `end` left waiting. */
    void (*read)(struct context *);
    /* Gives back what slows the program or keeps others out; `start` may follow. When the context
     * is ending it may be busy, and a measurement open. */
    void (*stop)(struct context *);
    /* Tries again to undo what could not be undone, and says whether it now is. */
    bool (*repair)(struct context *);
    /* Right before the context is destroyed, with or without the profiler lock. */
    void (*end_context)(struct context *);
};
