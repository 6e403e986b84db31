#include "inject/lifetime.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "inject/callbacks.h"
#include "inject/measure.h"
#include "inject/notes.h"
#include "inject/root.h"
#include "inject/sampler.h"
#include "inject/spending.h"
#include "inject/timing.h"
#include "inject/turn.h"
#include "inject/warm_up.h"
#include "inject/writer.h"

#define AUTO_SHARE 0.01

struct root root = {.lock = PTHREAD_MUTEX_INITIALIZER};

static atomic_bool started, finished;

static bool read_settings(void) {
    struct reason why;
    for (int id = 0; id < SETTING_COUNT; id++) {
        const struct setting *setting = &setting_table[id];
        const char *text = getenv(setting->variable);
        if (text && !(text = notes_copy(text)))
            return false;
        if (!settings_set(&root.settings, id, text, &why))
            notes_warn("%s is ignored: %s", setting->variable, why.text);
    }
    if (root.settings.number[SETTING_TRACE] == TRACE_ALL)
        settings_set(&root.settings, SETTING_SASS, "never", &why);
    root.deadline_ns = root.settings.number[SETTING_DEADLINE_MS] * MILLISECOND;
    long overhead = root.settings.number[SETTING_OVERHEAD];
    root.overhead_share = overhead == OVERHEAD_AUTO ? AUTO_SHARE : (double)overhead / SETTING_WHOLE;
    const char **pattern = &root.settings.text[SETTING_KERNEL];
    if (*pattern && regcomp(&root.kernel_pattern, *pattern, REG_EXTENDED | REG_NOSUB))
        *pattern = NULL;
    const char *earlier = root.settings.text[SETTING_RERUN_OF];
    root.is_rerun = earlier && history_read(&root.history, earlier, &why);
    if (earlier && !root.is_rerun)
        notes_warn("this pass starts afresh: %s", why.text);
    return true;
}

static void finish(void) {
    warm_up_wait();
    writer_stop();
    for (struct context *context = contexts_all(); context; context = context->next)
        measure_collect(context, URGENCY_EXIT);
    turn_forbid();
    trace_flush(true);
    timing_finish();
    writer_save_complete();
}

static void at_exit(void) {
    if (root.active && !atomic_exchange(&finished, true))
        callbacks_as_library(finish);
}

/* The program's own exit handlers may have launched more. */
__attribute__((destructor)) static void after_exit_handlers(void) {
    if (root.active && finished)
        callbacks_as_library(writer_save_complete);
}

void lifetime_finish_first(void) {
    atexit(at_exit);
}

/* A forked child cannot use its parent's CUDA, has no writer, and would hang in a flush. */
static void in_child(void) {
    root.active = false;
}

static void start(void) {
    struct reason why;
    root.started_ns = clock_now_ns();
    if (!(read_settings() || fail_memory(&why)) ||
        !api_load(&root.api, root.settings.text[SETTING_CUPTI], &why) || !writer_prepare(&why) ||
        !callbacks_subscribe(&why)) {
        log_line("nothing is recorded: %s", why.text);
        return;
    }
    if (!trace_start(&root.api, timing_deliver, &why)) {
        root.trace_failure = notes_keep(why.text);
        notes_warn("kernels are not timed: %s", why.text);
    }
    sampler_start();
    spending_start();
    pthread_atfork(warm_up_wait, NULL, in_child);
    lifetime_finish_first();
    root.active = true;
}

int InitializeInjection(void) {
    if (!atomic_exchange(&started, true))
        callbacks_as_library(start);
    return 1;
}
