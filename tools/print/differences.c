#include "tools/print/differences.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/common/memory.h"

enum { SHORTEST_START = 8, LONGEST_REACH = 12, MOST_FORKS = 16 };

struct item {
    struct shortened shortened;
    size_t forks[MOST_FORKS]; /* Rising offsets, at each of which some other text parts from it. */
    size_t fork_count;
};

static int compare_wholes(const void *left, const void *right) {
    return strcmp(((const struct item *)left)->shortened.whole,
                  ((const struct item *)right)->shortened.whole);
}

static int compare_texts(const void *left, const void *right) {
    int order = strcmp(*((const struct item *)left)->shortened.text,
                       *((const struct item *)right)->shortened.text);
    return order ? order : compare_wholes(left, right);
}

/* `items` are sorted by their wholes, which agree before `offset`. */
static void find_forks(struct item *items, size_t count, size_t offset) {
    const char *first = items[0].shortened.whole;
    const char *last = items[count - 1].shortened.whole;
    while (first[offset] && first[offset] == last[offset])
        offset++;
    if (first[offset] == last[offset] || items->fork_count == MOST_FORKS)
        return;
    for (size_t start = 0, end = 0; start < count; start = end) {
        char branch = items[start].shortened.whole[offset];
        for (; end < count && items[end].shortened.whole[offset] == branch; end++)
            if (offset >= SHORTEST_START)
                items[end].forks[items[end].fork_count++] = offset;
        find_forks(items + start, end - start, offset);
    }
}

static size_t character_start(const char *text, size_t offset) {
    while (offset > 0 && (text[offset] & 0xc0) == 0x80)
        offset--;
    return offset;
}

/* The first `start` bytes, and around each fork from `first_fork` on, up to `reach` bytes of its
 * word. Two dots stand for each gap. */
static char *spell(const struct item *item, size_t start, size_t first_fork, size_t reach) {
    const char *whole = item->shortened.whole;
    char *text = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&text, &size));
    size_t done = character_start(whole, strnlen(whole, start));
    fwrite(whole, 1, done, out);
    for (size_t i = first_fork; i < item->fork_count; i++) {
        size_t fork = item->forks[i];
        size_t from = character_start(whole, fork);
        size_t to = fork + (whole[fork] != '\0');
        while (from && fork - from < reach && isalnum((unsigned char)whole[from - 1]))
            from--;
        while ((whole[to] & 0xc0) == 0x80 ||
               (to - fork <= reach && isalnum((unsigned char)whole[to])))
            to++;
        if (to <= done)
            continue;
        if (from > done + 2)
            fputs("..", out);
        else
            from = done;
        fwrite(whole + from, 1, to - from, out);
        done = to;
    }
    fputs(strnlen(whole + done, 3) > 2 ? ".." : whole + done, out);
    memory_check(fclose(out) == 0);
    return text;
}

static bool replace_if_it_fits(struct item *item, char *text, size_t width) {
    bool fits = strlen(text) <= width;
    free(fits ? *item->shortened.text : text);
    if (fits)
        *item->shortened.text = text;
    return fits;
}

/* Gives up the words around the forks first, and then the earliest forks. The start gets any room
 * that is left. */
static void keep_forks(struct item *item, size_t width) {
    size_t reach = LONGEST_REACH;
    size_t first = 0;
    size_t start = SHORTEST_START;
    if (strlen(item->shortened.whole) <= width)
        return;
    while (!replace_if_it_fits(item, spell(item, start, first, reach), width)) {
        first += reach == 0;
        reach /= 2;
    }
    while (++start < width && replace_if_it_fits(item, spell(item, start, first, reach), width))
        ;
}

static void end_in_number(struct item *item, size_t number, size_t width) {
    char *text = *item->shortened.text;
    size_t room = width - (size_t)snprintf(NULL, 0, "~%zu", number);
    *item->shortened.text = memory_need(
        text_format("%.*s~%zu", (int)character_start(text, strnlen(text, room)), text, number));
    free(text);
}

/* Sorts the items, and finds the next run from `*start` on with one text for several wholes.
 * Returns its end, or 0 if there is none. */
static size_t next_clash(struct item *items, size_t count, size_t *start) {
    if (*start == 0)
        qsort(items, count, sizeof *items, compare_texts);
    for (size_t end = *start; *start < count; *start = end) {
        while (end < count &&
               strcmp(*items[end].shortened.text, *items[*start].shortened.text) == 0)
            end++;
        if (compare_wholes(&items[*start], &items[end - 1]) != 0)
            return end;
    }
    return 0;
}

void differences_keep(const struct shortened *items, size_t count, size_t width) {
    struct item *all = memory_need(calloc(count + 1, sizeof *all));
    for (size_t i = 0; i < count; i++)
        all[i].shortened = items[i];
    qsort(all, count, sizeof *all, compare_wholes);
    if (count)
        find_forks(all, count, 0);
    for (size_t i = 0, end; (end = next_clash(all, count, &i));)
        for (; i < end; i++)
            keep_forks(&all[i], width);
    size_t number = 0;
    for (size_t i = 0, end; (end = next_clash(all, count, &i));)
        for (; i < end; i++) {
            number += i == 0 || compare_wholes(&all[i - 1], &all[i]) != 0;
            end_in_number(&all[i], number, width);
        }
    free(all);
}
