/* Which launch of a shape gets which collector. Pure functions of counts and times. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/settings.h"

enum action {
    ACTION_PLAIN,    /* Only traced. */
    ACTION_COUNTERS, /* Alone in its context, under the hardware counters. */
    ACTION_ALONE,    /* Alone, to see that it ends without the help of a later launch. */
    ACTION_SASS,
};

/* What has happened to one shape. Zeroed, but for alone_ns, nothing has. */
struct progress {
    int attempts, counter_attempts, sass_attempts;
    int64_t plain_launches; /* Since the last attempt. */
    int64_t alone_ns;       /* Negative until a launch has ended alone. */
    int64_t instructions;   /* 0 until the counters have been read. */
    bool has_counters, has_sass;
    bool was_timed_for_budget; /* A launch ran alone, only to say what the shape is worth. */
    bool outlived;             /* A measurement ran past the deadline, and was lost. */
};

struct conditions {
    bool counters_usable, sass_usable;
    enum counters_mode counters_mode;
    enum sass_mode sass_mode;
    bool has_sites; /* The code has local accesses or calls, or could not be read. */
    bool communicates;
    enum { WAITS_NEVER, WAITS_MAYBE, WAITS_UNKNOWN } waits; /* As the code tells. */
    bool can_patch_eagerly, uses_one_stream;
    bool is_rerun;
    int64_t deadline_ns;
};

enum action policy_next(const struct progress *progress, const struct conditions *conditions);

/* Whether every later launch is plain. */
bool policy_settled(const struct progress *progress, const struct conditions *conditions);

/* Whether that is so also in a context where every collector works. */
bool policy_settled_everywhere(const struct progress *progress,
                               const struct conditions *conditions);

/* Why the shape is not to be patched, or NULL if only more launches are needed. */
const char *policy_sass_refusal(const struct progress *progress,
                                const struct conditions *conditions);

/* Whether patching could take so long that the counters must be read before it is decided. */
bool policy_needs_instructions(const struct progress *progress,
                               const struct conditions *conditions);

/* How long the program waits for a patched launch. What it launched meanwhile would be patched too.
 */
int64_t policy_sass_patience_ns(const struct progress *progress, int64_t deadline_ns);

/* Notes that a launch was given `action`. */
void policy_count(struct progress *progress, enum action action);

/* Whether a kernel of this name may wait for other GPUs. */
bool policy_communicates(const char *symbol);
