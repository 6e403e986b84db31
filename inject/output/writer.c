#include "inject/output/writer.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "base/thread.h"
#include "collectors/trace.h"
#include "inject/output/results.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

enum { STACK_BYTES = 8 << 20, SAVES_PER_AGE = 25 };

#define TICK_NS (100 * MILLISECOND)
#define SAVE_EVERY_NS (500 * MILLISECOND)

static struct {
    pthread_mutex_t lock;
    pthread_cond_t wake;
    pthread_t thread;
    bool started, running, stopping;
    bool (*each_tick)(void);

    /* For the thread, and for whoever stopped it. */
    struct run_record run;
    int64_t saved_ns;
    char *path;
    struct store *store;
    bool has_file, is_stale, has_warned, has_ended, is_unneeded;
} writer = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool start_run(void) {
    ARRAY(char *) words = {0};
    FILE *file = fopen("/proc/self/cmdline", "re");
    char *word = NULL;
    for (size_t size = 0;
         file && getdelim(&word, &size, '\0', file) > 0 && ARRAY_PUSH(words, word);)
        word = NULL;
    free(word);
    if (file)
        fclose(file);
    bool started = ARRAY_PUSH(words, NULL) && run_record_start(&writer.run, "record", words.items);
    FOR_EACH (kept, words)
        free(*kept);
    free(words.items);
    return started;
}

bool writer_prepare(bool (*each_tick)(void), struct reason *why) {
    writer.each_tick = each_tick;
    if (!start_run())
        return fail_memory(why);
    writer.run.driver_version = root_api()->driver_version[0] ? root_api()->driver_version : NULL;
    writer.run.cupti_path = root_api()->cupti_path;
    writer.run.cuda_version = root_api()->cuda_version;
    writer.run.cupti_version = root_api()->cupti_version;
    char *path = files_expand(root.settings.text[SETTING_OUTPUT], why);
    writer.path = path ? files_absolute(path, why) : NULL;
    free(path);
    return writer.path != NULL;
}

/* A store that has lost a record, as when memory ran out, is replaced and filled anew. */
static bool open_store(struct reason *why) {
    if (writer.store && !store_has_failed(writer.store))
        return true;
    store_free(writer.store);
    writer.store = store_create(why);
    results_start_over();
    for (int id = 0; writer.store && id < SETTING_COUNT; id++)
        if (setting_table[id].help && id != SETTING_OUTPUT)
            store_put_setting(writer.store, setting_table[id].option, root.settings.text[id]);
    writer.is_stale = true;
    return writer.store != NULL;
}

static bool write_file(struct reason *why) {
    writer.run.elapsed_ns = clock_now_ns() - root.started_ns;
    writer.run.dropped_records = trace_dropped_records();
    writer.run.bad_timestamps = root.bad_timestamps;
    writer.run.uncounted_launches = root.uncounted_launches;
    store_put_run(writer.store, &writer.run);
    if (writer.run.complete)
        store_put_summary(writer.store);
    char *path = store_save(writer.store, writer.path, writer.has_file, why);
    if (!path)
        return false;
    free(writer.path);
    writer.path = path;
    writer.has_file = true;
    writer.is_stale = false;
    return true;
}

static void save(void) {
    assert(threads_self()->role == THREAD_WRITER || !writer.running);
    struct reason why;
    bool saved = open_store(&why);
    writer.is_stale |= saved && results_update(writer.store);
    saved = saved && (!writer.is_stale || write_file(&why));
    writer.saved_ns = clock_now_ns();
    if (!saved && !writer.has_warned)
        notes_warn("%s; the program goes on", why.text);
    writer.has_warned |= !saved;
}

void writer_end_recording(void) {
    writer_save_complete();
    writer.has_ended = true;
    if (writer.has_file)
        log_line("wrote %s; the program goes on, unrecorded", writer.path);
}

/* Each save writes the whole file, so an old run saves less often. */
static void tick(void) {
    writer.is_unneeded = !writer.each_tick();
    if (writer.has_ended)
        return;
    int64_t now_ns = clock_now_ns();
    int64_t unsaved_ns = now_ns - writer.saved_ns;
    if (unsaved_ns >= SAVE_EVERY_NS && unsaved_ns >= (now_ns - root.started_ns) / SAVES_PER_AGE)
        save();
}

static bool sleep_for_tick(void) {
    struct timespec until = clock_timespec(clock_now_ns() + TICK_NS);
    pthread_mutex_lock(&writer.lock);
    while (!writer.stopping && pthread_cond_timedwait(&writer.wake, &writer.lock, &until) == 0)
        ;
    bool goes_on = !writer.stopping;
    pthread_mutex_unlock(&writer.lock);
    return goes_on;
}

static void *run(void *unused) {
    (void)unused;
    threads_self()->role = THREAD_WRITER;
    save();
    while (!writer.is_unneeded && sleep_for_tick())
        threads_run_as_library(tick);
    /* If it ends by itself, the program may go on for days, and its stack should not stay. */
    pthread_mutex_lock(&writer.lock);
    if (writer.running)
        pthread_detach(writer.thread);
    writer.running = false;
    pthread_mutex_unlock(&writer.lock);
    return NULL;
}

void writer_start(void) {
    pthread_mutex_lock(&writer.lock);
    if (!writer.started && !writer.stopping) {
        pthread_condattr_t attributes;
        pthread_condattr_init(&attributes);
        pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
        pthread_cond_init(&writer.wake, &attributes);
        pthread_condattr_destroy(&attributes);
        writer.running = thread_start(&writer.thread, STACK_BYTES, run, NULL);
        if (writer.running)
            pthread_setname_np(writer.thread, "spillscope");
        else
            notes_warn("cannot start a thread, so the recording is written only at exit");
    }
    writer.started = true;
    pthread_mutex_unlock(&writer.lock);
}

void writer_stop(void) {
    pthread_mutex_lock(&writer.lock);
    bool was_running = writer.running;
    writer.stopping = true;
    writer.running = false;
    if (was_running)
        pthread_cond_signal(&writer.wake);
    pthread_mutex_unlock(&writer.lock);
    if (was_running)
        pthread_join(writer.thread, NULL);
}

void writer_save_complete(void) {
    pthread_mutex_lock(&writer.lock);
    if (writer.started && !writer.has_ended) {
        writer.is_stale |= !writer.run.complete;
        writer.run.complete = true;
        save();
    }
    pthread_mutex_unlock(&writer.lock);
}
