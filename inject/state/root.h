/* The one object that the whole library shares: the settings, the driver's and CUPTI's functions,
 * and the lock of all tables. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <regex.h>
#include <stdatomic.h>

#include "base/settings.h"
#include "collectors/api.h"
#include "inject/state/threads.h"
#include "schema/history.h"

/* What the library is in the process for. Only the first writes a recording. */
enum purpose { PURPOSE_RECORD, PURPOSE_REPLAY, PURPOSE_APPLY };

struct root {
    atomic_bool is_active; /* False before the start, in a forked child, and once detached. */
    atomic_bool watches_all_calls; /* So that one thread can shut the others out of the driver. */

    /* Set before any callback is enabled, and constant from then on. */
    struct settings settings;
    enum purpose purpose;
    struct api api; /* Call it through root_api. */
    regex_t kernel_pattern;
    struct history history; /* What the first run measured, under --rerun. */
    bool is_rerun;
    int64_t started_ns, deadline_ns;
    double overhead_share;
    const struct explanation *trace_failure, *sampling_failure;
    void (*at_exit)(void);

    _Atomic int64_t uncounted_launches, bad_timestamps;
    pthread_mutex_t lock;
};

extern struct root root;

/* The root lock guards the tables of modules, contexts, kernels, shapes and graphs. */
void root_lock(void);
void root_unlock(void);

/* For asserts: whether this thread holds it. */
static inline bool root_is_locked(void) {
    return threads_self()->has_root_lock;
}

/* The driver and CUPTI call back with locks of their own, and the callbacks take the root lock. So
 * a call to either with that lock held could deadlock. */
static inline const struct api *root_api(void) {
    assert(!root_is_locked());
    return &root.api;
}

/* That of --sampling, or SAMPLING_NEVER if this CUPTI cannot sample. */
static inline enum sampling_mode root_sampling_mode(void) {
    enum sampling_mode setting = (enum sampling_mode)root.settings.number[SETTING_SAMPLING];
    return setting == SAMPLING_NEVER || root.sampling_failure ? SAMPLING_NEVER : setting;
}

/* Exit handlers run last to first, and ours needs CUDA and CUPTI alive. Call this after anything
 * that may have registered one of theirs. */
void root_register_at_exit(void);
