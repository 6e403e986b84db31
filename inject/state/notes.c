#include "inject/state/notes.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/containers.h"
#include "base/hot_path.h"
#include "base/log.h"

enum { MAX_WARNINGS = 32 };

struct note {
    UT_hash_handle hh;
    struct explanation explanation; /* Its sentence is NULL unless the text is kept as one. */
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct note *notes;
static const char *warnings[MAX_WARNINGS];
static size_t warning_count;

static void take_lock(void) {
    pthread_mutex_lock(&lock);
}

static void release_lock(void) {
    pthread_mutex_unlock(&lock);
}

/* A forked child's NVTX calls come here too, so no other thread may have the lock at a fork. This
 * is the first handler to be added and so the last to run, after those that wait for threads. */
__attribute__((constructor(101))) static void guard_forks(void) {
    pthread_atfork(take_lock, release_lock, release_lock);
}

/* NULL without memory. Needs the lock. */
static struct note *note_of(const char *text) {
    size_t size = strlen(text);
    struct note *note = NULL;
    HASH_FIND(hh, notes, text, size, note);
    if (note || !(note = calloc(1, sizeof *note + size + 1)))
        return note;
    memcpy(note->text, text, size + 1);
    HASH_ADD_KEYPTR(hh, notes, note->text, size, note);
    if (HASH_ADDED(note))
        return note;
    free(note);
    return NULL;
}

RARELY_CALLED const char *notes_copy(const char *text) {
    pthread_mutex_lock(&lock);
    const struct note *note = note_of(text);
    pthread_mutex_unlock(&lock);
    return note ? note->text : NULL;
}

const struct explanation *notes_keep(const struct reason *why) {
    pthread_mutex_lock(&lock);
    struct note *note = note_of(why->text);
    if (note && !note->explanation.sentence)
        note->explanation = (struct explanation){why->code, note->text};
    pthread_mutex_unlock(&lock);
    return note ? &note->explanation : explain(REASON_OUT_OF_MEMORY);
}

static void add(bool is_printed, const char *format, va_list arguments) {
    char line[1024];
    vsnprintf(line, sizeof line, format, arguments);
    const char *text = notes_copy(line);
    text = text ? text : explain(REASON_OUT_OF_MEMORY)->sentence;
    pthread_mutex_lock(&lock);
    bool is_new = warning_count < MAX_WARNINGS;
    for (size_t i = 0; i < warning_count; i++)
        is_new &= warnings[i] != text;
    if (is_new)
        warnings[warning_count++] = text;
    pthread_mutex_unlock(&lock);
    if (is_new && is_printed)
        log_line("%s", line);
}

void notes_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(true, format, arguments);
    va_end(arguments);
}

void notes_remark(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    add(false, format, arguments);
    va_end(arguments);
}

const char *notes_warning(size_t position) {
    pthread_mutex_lock(&lock);
    const char *text = position < warning_count ? warnings[position] : NULL;
    pthread_mutex_unlock(&lock);
    return text;
}
