#include "tools/compare/matching.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tools/common/memory.h"

static const char word_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
static const char digits[] = "0123456789";

/* The length of the text at `at` that differs between builds of one source, or 0. */
static size_t build_specific_length(const char *name, const char *at) {
    size_t word = strspn(at, word_characters);
    if ((text_starts_with(at, "_INTERNAL_") || text_starts_with(at, "_GLOBAL__N_")) &&
        text_starts_with(at + word, "::"))
        return word + 2;
    if (*at == '#')
        return 1 + strspn(at + 1, digits);
    /* nvcc wraps an extended lambda in a tag that ends with its number. */
    size_t number = text_starts_with(at, ", ") ? strspn(at + 2, digits) : 0;
    return number && text_starts_with(at + 2 + number, "u>") && strstr(name, "__nv_dl_t")
               ? number + 3
               : 0;
}

char *matching_plain_name(const char *name) {
    char *plain = memory_need(calloc(1, strlen(name) + 1));
    char *out = plain;
    for (const char *at = name; *at;) {
        size_t length = build_specific_length(name, at);
        if (!length)
            *out++ = *at++;
        at += length;
    }
    return plain;
}

bool matching_is_named(const char *name, const char *given, size_t length) {
    return length && strncmp(name, given, length) == 0 && strchr("(<", name[length]);
}

bool matching_starts_id(const char *id, const char *given, size_t length) {
    enum { SHORTEST_ID = 4 }; /* As in choose.sql. */
    return length >= SHORTEST_ID && strncmp(id, given, length) == 0;
}

struct candidate {
    struct matched *kernel;
    const char *evidence[3];
};

static int compare_candidates(const void *left, const void *right) {
    const struct candidate *a = left;
    const struct candidate *b = right;
    int order = 0;
    for (int i = 0; !order && i < 3; i++)
        order = strcmp(a->evidence[i], b->evidence[i]);
    return order;
}

enum evidence { BY_ID, BY_NAME, BY_LINE, BY_LINE_AND_SHAPE, BY_SHAPE, BY_WHAT_IS_LEFT };

/* False if the kernel lacks this evidence. */
static bool gather(struct matched *kernel, enum evidence evidence, struct candidate *candidate) {
    bool has_line = evidence == BY_LINE || evidence == BY_LINE_AND_SHAPE;
    bool has_shape = evidence == BY_LINE_AND_SHAPE || evidence == BY_SHAPE;
    if (kernel->partner || (evidence > BY_NAME && !kernel->is_ambiguous))
        return false;
    *candidate = (struct candidate){kernel,
                                    {evidence == BY_ID ? kernel->id : kernel->plain_name,
                                     has_line ? kernel->find_line(kernel) : "",
                                     has_shape ? kernel->shape : ""}};
    return (!has_line || *candidate->evidence[1]) && (!has_shape || *candidate->evidence[2]);
}

/* Pairs kernels with equal evidence if there is exactly one on each side. */
static void settle(const struct candidate *equals, size_t count, enum evidence evidence) {
    size_t after = 0;
    for (size_t i = 0; i < count; i++)
        after += equals[i].kernel->side == AFTER;
    bool is_pair = count == 2 && after == 1 && evidence != BY_WHAT_IS_LEFT;
    for (size_t i = 0; i < count; i++) {
        if (is_pair)
            equals[i].kernel->partner = equals[1 - i].kernel;
        if (is_pair || evidence == BY_NAME || evidence == BY_WHAT_IS_LEFT)
            equals[i].kernel->is_ambiguous = !is_pair && after && after < count;
    }
}

void matching_pair(struct matched *kernels, size_t count) {
    struct candidate *candidates = memory_need(calloc(count + 1, sizeof *candidates));
    for (size_t i = 0; i < count; i++)
        kernels[i].plain_name = matching_plain_name(kernels[i].name);
    for (enum evidence evidence = BY_ID; evidence <= BY_WHAT_IS_LEFT; evidence++) {
        size_t gathered = 0;
        for (size_t i = 0; i < count; i++)
            gathered += gather(&kernels[i], evidence, &candidates[gathered]);
        qsort(candidates, gathered, sizeof *candidates, compare_candidates);
        for (size_t first = 0, end = 0; first < gathered; first = end) {
            while (end < gathered && compare_candidates(&candidates[first], &candidates[end]) == 0)
                end++;
            settle(candidates + first, end - first, evidence);
        }
    }
    free(candidates);
}
