#include "inject/notes.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/containers.h"
#include "base/log.h"
#include "inject/root.h"

enum { MAX_WARNINGS = 32 };

struct note {
    UT_hash_handle hh;
    char text[];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct note *notes;
static const char *warnings[MAX_WARNINGS];
static size_t warning_count;

OFF_USUAL_PATH const char *notes_copy(const char *text) {
    size_t size = strlen(text);
    struct note *note = NULL;
    pthread_mutex_lock(&lock);
    HASH_FIND(hh, notes, text, size, note);
    if (!note && (note = malloc(sizeof *note + size + 1))) {
        memcpy(note->text, text, size + 1);
        HASH_ADD_KEYPTR(hh, notes, note->text, size, note);
        if (!HASH_ADDED(note)) {
            free(note);
            note = NULL;
        }
    }
    pthread_mutex_unlock(&lock);
    return note ? note->text : NULL;
}

const char *notes_keep(const char *text) {
    const char *copy = notes_copy(text);
    return copy ? copy : "out of memory";
}

void notes_warn(const char *format, ...) {
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);

    const char *text = notes_keep(line);
    pthread_mutex_lock(&lock);
    bool is_new = warning_count < MAX_WARNINGS;
    for (size_t i = 0; i < warning_count; i++)
        is_new &= warnings[i] != text;
    if (is_new)
        warnings[warning_count++] = text;
    pthread_mutex_unlock(&lock);
    if (is_new)
        log_line("%s", line);
}

const char *notes_warning(size_t position) {
    pthread_mutex_lock(&lock);
    const char *text = position < warning_count ? warnings[position] : NULL;
    pthread_mutex_unlock(&lock);
    return text;
}
