#include "tools/compare/allow_list.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/text.h"
#include "schema/database.h"
#include "tools/common/memory.h"
#include "tools/compare/matching.h"

struct allow_list {
    ARRAY(char *) patterns;
};

static void add(struct allow_list *list, const char *pattern, size_t length) {
    memory_check(ARRAY_PUSH(list->patterns, memory_need(strndup(pattern, length))));
}

static bool add_file(struct allow_list *list, const char *path, struct reason *why) {
    size_t size = 0;
    char *text = files_read(path, &size, why);
    bool is_text =
        text && (strlen(text) == size || fail(why, "%s is not text; save it as UTF-8", path));
    for (const char *at = is_text ? text_skip_byte_order_mark(text) : "";
         *(at += strspn(at, " \t\r\n"));) {
        size_t line = strcspn(at, "\r\n");
        size_t length = line;
        while (strchr(" \t", at[length - 1]))
            length--;
        if (*at != '#')
            add(list, at, length);
        at += line;
    }
    free(text);
    return is_text;
}

/* A name matches whole, without its parameters, or as a shell pattern. */
static bool matches(const char *pattern, const char *name) {
    return matching_is_named(name, pattern, strlen(pattern)) || fnmatch(pattern, name, 0) == 0;
}

static void is_allowed(sqlite3_context *call, int count, sqlite3_value **names) {
    const struct allow_list *list = sqlite3_user_data(call);
    bool allowed = false;
    FOR_EACH (pattern, list->patterns)
        for (int i = 0; i < count; i++) {
            const char *name = (const char *)sqlite3_value_text(names[i]);
            allowed |= name && matches(*pattern, name);
        }
    sqlite3_result_int(call, allowed);
}

static void free_list(void *opaque) {
    struct allow_list *list = opaque;
    FOR_EACH (pattern, list->patterns)
        free(*pattern);
    free(list->patterns.items);
    free(list);
}

bool allow_list_register(sqlite3 *database, const struct invocation *invocation,
                         struct reason *why) {
    struct allow_list *list = memory_need(calloc(1, sizeof *list));
    bool read = true;
    FOR_EACH (flag, invocation->flags) {
        if (strcmp(flag->name, "allow") == 0)
            add(list, flag->value, strlen(flag->value));
        read = read && (strcmp(flag->name, "allow-list") != 0 || add_file(list, flag->value, why));
    }
    return (sqlite3_create_function_v2(database, "is_allowed", 3, SQLITE_UTF8, list, is_allowed,
                                       NULL, NULL, free_list) == SQLITE_OK ||
            database_fail(database, why)) &&
           read;
}
