#include "tools/advice/advice_list.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "tools/common/memory.h"

struct advice *advice_list_add(struct advice_list *list, const char *cause, const char *line,
                               double weight) {
    struct advice advice = {NULL, cause, line, weight, memory_need(strdup(""))};
    memory_check(ARRAY_PUSH(list->advice, advice));
    return &list->advice.items[list->advice.count - 1];
}

void advice_append(struct advice *advice, const char *pattern, ...) {
    char *more = NULL;
    va_list arguments;
    va_start(arguments, pattern);
    int length = vasprintf(&more, pattern, arguments);
    va_end(arguments);
    memory_check(length >= 0);
    char *whole = memory_need(text_format("%s%s", advice->text, more));
    free(more);
    free(advice->text);
    advice->text = whole;
}

/* A list has a dozen pieces at most. */
void advice_list_sort(struct advice_list *list) {
    struct advice *items = list->advice.items;
    for (size_t i = 1; i < list->advice.count; i++)
        for (size_t at = i; at && items[at].weight > items[at - 1].weight; at--) {
            struct advice lighter = items[at - 1];
            items[at - 1] = items[at];
            items[at] = lighter;
        }
}

void advice_list_clear(struct advice_list *list) {
    FOR_EACH (advice, list->advice)
        free(advice->text);
    free(list->advice.items);
    *list = (struct advice_list){0};
}
