#include "tools/compare/allow_list.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/log.h"
#include "base/text.h"
#include "schema/database.h"
#include "tools/common/memory.h"
#include "tools/compare/matching.h"

enum { NAMES = 3 }; /* A kernel's id, name and symbol. */

struct entry {
    char *pattern;
    size_t length;
    size_t literal_length; /* Up to its first wildcard. */
    char *source;          /* "--allow", or a file and a line. */
};

struct allow_list {
    ARRAY(struct entry) entries;
};

static void set_pattern(struct entry *entry, const char *pattern, size_t length) {
    free(entry->pattern);
    entry->pattern = memory_need(strndup(pattern, length));
    entry->length = length;
    entry->literal_length = strcspn(entry->pattern, "*?[\\");
}

/* Takes `source`. */
static void add(struct allow_list *list, const char *pattern, size_t length, char *source) {
    struct entry entry = {.source = memory_need(source)};
    set_pattern(&entry, pattern, length);
    memory_check(ARRAY_PUSH(list->entries, entry));
}

/* A comment's # comes after a blank, which that of "{lambda()#1}" does not. */
static size_t entry_length(const char *line) {
    size_t length = 0;
    for (size_t i = 0; !strchr("\r\n", line[i]) && (line[i] != '#' || (i && length == i)); i++)
        if (!strchr(" \t", line[i]))
            length = i + 1;
    return length;
}

static bool add_file(struct allow_list *list, const char *path, struct reason *why) {
    size_t size = 0;
    char *text = files_read(path, &size, why);
    bool is_text =
        text && (strlen(text) == size || fail(why, "%s is not text; save it as UTF-8", path));
    const char *at = is_text ? text_skip_byte_order_mark(text) : "";
    for (int line = 1; *at; line++) {
        at += strspn(at, " \t");
        size_t length = entry_length(at);
        if (length)
            add(list, at, length, text_format("%s:%d", path, line));
        at += strcspn(at, "\r\n");
        at += *at == '\r';
        at += *at == '\n';
    }
    free(text);
    return is_text;
}

/* A name matches whole, without its parameters, or as a shell pattern. */
static bool matches(const struct entry *entry, const char *const names[NAMES]) {
    for (int i = 0; i < NAMES; i++)
        if (names[i] && strncmp(names[i], entry->pattern, entry->literal_length) == 0 &&
            (matching_is_named(names[i], entry->pattern, entry->length) ||
             fnmatch(entry->pattern, names[i], 0) == 0))
            return true;
    return false;
}

/* The start of an id stands for that id, unless it is a name too. */
static void resolve(struct entry *entry, const struct table *kernels) {
    const char *whole_id = NULL;
    int ids = 0;
    FOR_ROWS (row, kernels) {
        const struct cell *cells = &kernels->cells.items[row.index * NAMES];
        if (matches(entry, (const char *[]){cells[0].text, cells[1].text, cells[2].text}))
            return;
        if (cells[0].text && matching_starts_id(cells[0].text, entry->pattern, entry->length)) {
            whole_id = cells[0].text;
            ids++;
        }
    }
    if (ids == 1)
        set_pattern(entry, whole_id, strlen(whole_id));
    else if (ids)
        log_line("%s: '%s' starts the ids of %d kernels, so it leaves none out", entry->source,
                 entry->pattern, ids);
    else
        log_line("%s: '%s' matches no kernel", entry->source, entry->pattern);
}

static void is_allowed(sqlite3_context *call, int count, sqlite3_value **values) {
    (void)count;
    const struct allow_list *list = sqlite3_user_data(call);
    const char *names[NAMES];
    for (int i = 0; i < NAMES; i++)
        names[i] = (const char *)sqlite3_value_text(values[i]);
    bool allowed = false;
    FOR_EACH (entry, list->entries)
        allowed = allowed || matches(entry, names);
    sqlite3_result_int(call, allowed);
}

static void free_list(void *opaque) {
    struct allow_list *list = opaque;
    FOR_EACH (entry, list->entries) {
        free(entry->pattern);
        free(entry->source);
    }
    free(list->entries.items);
    free(list);
}

bool allow_list_register(const struct recording *recording, const struct invocation *invocation,
                         struct reason *why) {
    static const char kernels_sql[] = "SELECT kernel_id, kernel, mangled_name FROM after UNION ALL "
                                      "SELECT NULL, kernel, mangled_name FROM after_skipped";
    struct allow_list *list = memory_need(calloc(1, sizeof *list));
    struct table kernels = {0};
    bool read = recording_query(recording, &kernels, kernels_sql, 0, why);
    FOR_EACH (flag, invocation->flags) {
        if (strcmp(flag->name, "allow") == 0)
            add(list, flag->value, strlen(flag->value), strdup("--allow"));
        read = read && (strcmp(flag->name, "allow-list") != 0 || add_file(list, flag->value, why));
    }
    for (size_t i = 0; read && i < list->entries.count; i++)
        resolve(&list->entries.items[i], &kernels);
    table_clear(&kernels);
    return (sqlite3_create_function_v2(recording->database, "is_allowed", NAMES, SQLITE_UTF8, list,
                                       is_allowed, NULL, NULL, free_list) == SQLITE_OK ||
            database_fail(recording->database, why)) &&
           read;
}
