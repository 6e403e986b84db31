/* The advice for one kernel, while the rules write it. */
#pragma once

#include "base/containers.h"

/* A cause adds its share, of 0 to 100, to these. */
enum {
    WEIGHT_BUILD = 2000,   /* What makes the rest beside the point. */
    WEIGHT_OPENING = 1000, /* What the rest stands on. */
    WEIGHT_SILENT_LOSS = 500,
    WEIGHT_MAIN_CAUSE = 200,
    WEIGHT_AFTERWORD = -1,
};

struct advice {
    const char *rule;
    const char *cause, *line; /* Either may be NULL. */
    double weight;            /* The heaviest comes first. */
    char *text;
};

/* Zeroed, it is empty. */
struct advice_list {
    ARRAY(struct advice) advice;
};

/* Starts a piece with no text. The result is good until the next is added. */
struct advice *advice_list_add(struct advice_list *list, const char *cause, const char *line,
                               double weight);
void advice_append(struct advice *advice, const char *pattern, ...)
    __attribute__((format(printf, 2, 3)));

/* Puts the heaviest first, and keeps the order of equals. */
void advice_list_sort(struct advice_list *list);
void advice_list_clear(struct advice_list *list);
