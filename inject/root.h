/* The state that the whole library shares. */
#pragma once

#include <pthread.h>
#include <regex.h>
#include <stdatomic.h>

#include "base/settings.h"
#include "collectors/api.h"
#include "inject/usual_path.h"
#include "schema/history.h"

struct root {
    /* Set before any callback is enabled, and constant from then on. */
    struct api api;
    struct settings settings;
    regex_t kernel_pattern;
    struct history history;
    bool is_rerun;
    int64_t started_ns, deadline_ns;
    double overhead_share;
    const char *trace_failure;

    atomic_bool active; /* False before the start, and in a forked child. */
    _Atomic int64_t uncounted_launches, bad_timestamps;

    /* Guards the tables of modules, contexts, kernels and graphs. It is never held over a call to
     * the driver or CUPTI, which call back with locks of their own. */
    pthread_mutex_t lock;
};

extern struct root root;

static inline void root_lock(void) {
    pthread_mutex_lock(&root.lock);
}

static inline void root_unlock(void) {
    pthread_mutex_unlock(&root.lock);
}
