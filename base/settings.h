/* What steers a recording. Each setting is one row, which gives the library its variable and
 * `spillscope record` its option and help. */
#pragma once

#include <regex.h>
#include <stddef.h>

#include "base/reason.h"

enum sass_mode { SASS_AUTO, SASS_ALWAYS, SASS_NEVER };
enum counters_mode { COUNTERS_AUTO, COUNTERS_NEVER };
enum sampling_mode { SAMPLING_NEVER, SAMPLING_AUTO, SAMPLING_FIRST };

enum trace_mode { TRACE_AUTO, TRACE_ALL };
enum graphs_mode { GRAPHS_WHOLE, GRAPHS_SPLIT };
enum start_mode { START_AT_ONCE, START_BY_PROGRAM };

/* Percentages are kept in hundredths of a percent: SETTING_WHOLE is 100%. */
enum { SETTING_WHOLE = 10000, OVERHEAD_AUTO = 0 };

enum setting_id {
    SETTING_OUTPUT,
    SETTING_KERNEL,
    SETTING_SKIP,
    SETTING_START,
    SETTING_NVTX_RANGE,
    SETTING_STOP_AFTER,
    SETTING_SASS,
    SETTING_COUNTERS,
    SETTING_SAMPLING,
    SETTING_TRACE,
    SETTING_GRAPHS,
    SETTING_OVERHEAD,
    SETTING_DEADLINE_MS,
    SETTING_MAX_SHAPES,
    SETTING_CUPTI,
    SETTING_RERUN_OF,
    SETTING_PTX_TO,
    SETTING_CUBINS_FROM,
    SETTING_TRIALS_IN,
    SETTING_APPLY,
    SETTING_APPLY_UNVERIFIED,
    SETTING_COUNT
};

struct setting {
    const char *option;
    const char *variable;
    const char *argument; /* As --help shows it. Words joined by "|" are the choices. */
    const char *fallback; /* NULL: unset. */
    const char *help;     /* NULL: it is no option of `record`, which unsets it. */
    bool (*parse)(const struct setting *setting, const char *text, long *number,
                  struct reason *why);
    long least, most;
};

extern const struct setting setting_table[SETTING_COUNT];

struct settings {
    const char *text[SETTING_COUNT];
    long number[SETTING_COUNT]; /* A number's value, or a choice's position. */
};

/* Checks `text` and keeps the pointer; NULL or "" selects the default. On failure the default
 * is selected too, and `why` describes the value but does not name the setting. */
bool settings_set(struct settings *settings, enum setting_id id, const char *text,
                  struct reason *why);

/* Whether --kernel, as `pattern` and `compiled`, selects a kernel. A NULL pattern selects all. */
bool settings_selects_kernel(const char *pattern, const regex_t *compiled, const char *id,
                             const char *name, const char *symbol);
