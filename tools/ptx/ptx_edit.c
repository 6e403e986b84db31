#include "tools/ptx/ptx_edit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "tools/common/memory.h"

/* A kernel's directives lie between its parameters and its body. */
struct header {
    const char *directives, *body;
};

static const char *skip_blank(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n");
        const char *end = text_starts_with(at, "/*") ? strstr(at, "*/") : NULL;
        if (!end && !text_starts_with(at, "//"))
            return at;
        at = end ? end + 2 : at + strcspn(at, "\n");
    }
}

/* The start of whatever follows the directive at `at`. */
static const char *skip_directive(const char *at) {
    bool is_pragma = text_starts_with(at, ".pragma");
    for (at++; *(at = skip_blank(at)) && !strchr(is_pragma ? ";" : ".{;", *at);)
        at++;
    return skip_blank(at + (is_pragma && *at));
}

static struct header find_header(const char *text, const char *symbol) {
    for (const char *at = text; (at = strstr(at, ".entry"));) {
        at = skip_blank(at + strlen(".entry"));
        if (!text_starts_with(at, symbol) || !strchr(" \t\r\n({", at[strlen(symbol)]))
            continue;
        at = skip_blank(at + strlen(symbol));
        if (*at == '(')
            for (; *at && *at++ != ')'; at = skip_blank(at))
                ;
        struct header header = {at, skip_blank(at)};
        while (*header.body == '.')
            header.body = skip_directive(header.body);
        if (*header.body == '{') /* Otherwise it is only a declaration. */
            return header;
    }
    return (struct header){0};
}

bool ptx_edit_defines(const char *text, const char *symbol) {
    return find_header(text, symbol).body != NULL;
}

static const char *last_before(const char *text, const char *end, const char *word) {
    const char *last = NULL;
    for (const char *at = text; (at = memmem(at, (size_t)(end - at), word, strlen(word))); at++)
        last = at;
    return last;
}

bool ptx_edit_may_set_registers(const char *text, const char *symbol) {
    struct header header = find_header(text, symbol);
    for (const char *at = text; header.body && (at = strstr(at, "setmaxnreg.")); at++) {
        const char *entry = last_before(text, at, ".entry");
        if (entry == last_before(text, header.body, ".entry") || !entry ||
            last_before(entry, at, ".func"))
            return true;
    }
    return false;
}

/* The product of the list of sizes at `at`, or 0 if no block has that many threads. */
static int read_block(const char *at) {
    enum { MOST_THREADS = 1024 };
    for (long threads = 1;; at++) {
        char *end = NULL;
        long size = strtol(skip_blank(at), &end, 0);
        if (size < 1 || size > MOST_THREADS / threads)
            return 0;
        threads *= size;
        at = skip_blank(end + (*end == 'U'));
        if (*at != ',')
            return (int)threads;
    }
}

int ptx_edit_required_threads(const char *text, const char *symbol) {
    struct header header = find_header(text, symbol);
    if (!header.body)
        return 0;
    for (const char *at = skip_blank(header.directives); at < header.body; at = skip_directive(at))
        if (text_starts_with(at, ".reqntid"))
            return read_block(at + strlen(".reqntid"));
    return 0;
}

static bool is_limit(const char *directive) {
    return text_starts_with(directive, ".maxntid") ||
           text_starts_with(directive, ".minnctapersm") ||
           text_starts_with(directive, ".maxnctapersm") || text_starts_with(directive, ".maxnreg");
}

void ptx_edit(char **text, const char *symbol, enum ptx_change change, int number) {
    struct header header = find_header(*text, symbol);
    if (!header.body)
        return;
    char *edited = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&edited, &size));
    bool is_bounded = false;
    fprintf(out, "%.*s\n", (int)(header.directives - *text), *text);
    for (const char *at = skip_blank(header.directives); at < header.body;
         at = skip_directive(at)) {
        is_bounded |= is_limit(at) || text_starts_with(at, ".reqntid");
        if (change != PTX_SET_LIMIT || !is_limit(at))
            fprintf(out, "%.*s\n", (int)(skip_directive(at) - at), at);
    }
    if (change == PTX_SET_LIMIT || !is_bounded)
        fprintf(out, "%s %d\n", change == PTX_SPILL_TO_SHARED ? ".maxntid" : ".maxnreg", number);
    fprintf(out, "{%s%s",
            change == PTX_SPILL_TO_SHARED ? "\n.pragma \"enable_smem_spilling\";" : "",
            header.body + 1);
    memory_check(fclose(out) == 0);
    free(*text);
    *text = edited;
}

char ptx_edit_variant(const char *text) {
    const char *at = strstr(text, ".target sm_");
    if (!at)
        return '\0';
    at += strlen(".target sm_");
    at += strspn(at, "0123456789");
    if (*at == 'a' || *at == 'f')
        return *at;
    return '\0';
}
