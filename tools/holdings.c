#include "tools/holdings.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "collectors/cubin/cubin.h"
#include "tools/memory.h"

enum { MAX_HOLDINGS = 256 };

bool holdings_parse_target(const char *text, struct target *target, struct reason *why) {
    const char *digits = text + (text_starts_with(text, "sm_") ? strlen("sm_") : 0);
    char *end = NULL;
    long number = strtol(digits, &end, 10);
    if (*digits < '1' || *digits > '9' || number > 9999 ||
        (*end && (!strchr("af", *end) || end[1])))
        return fail(why, "--arch: '%s' is not an architecture such as sm_90", text);
    *target = (struct target){(int)number, *end};
    return true;
}

static bool is_match(struct target wanted, struct holding holding) {
    return holding.kind == CODE_CUBIN && holding.target.architecture == wanted.architecture &&
           (!wanted.variant || !holding.target.variant || wanted.variant == holding.target.variant);
}

static struct holding holding_of(const struct code_entry *entry) {
    return (struct holding){entry->kind, {entry->architecture, entry->variant}};
}

bool holdings_match(struct target target, const struct code_entry *entry) {
    return is_match(target, holding_of(entry));
}

static int compare_holdings(const void *left, const void *right) {
    const struct holding *a = left;
    const struct holding *b = right;
    if (a->target.architecture != b->target.architecture)
        return a->target.architecture - b->target.architecture;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : a->target.variant - b->target.variant;
}

bool holdings_add(struct holdings *holdings, const struct code_entry *entry, struct reason *why) {
    struct holding holding = holding_of(entry);
    FOR_EACH (known, holdings->all)
        if (compare_holdings(known, &holding) == 0)
            return true;
    if (holdings->all.count == MAX_HOLDINGS)
        return fail(why, "it has more than the limit of %d kinds of code", MAX_HOLDINGS);
    memory_check(ARRAY_PUSH(holdings->all, holding));
    return true;
}

/* Such as "cubins for sm_80, sm_90a; PTX for sm_90". The caller frees it. */
static char *describe(const struct holdings *holdings) {
    static const struct {
        unsigned kind;
        const char *name;
    } kinds[] = {{CODE_CUBIN, "cubins"}, {CODE_PTX, "PTX"}, {CODE_LTO, "LTO IR"}};
    char *text = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&text, &size));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        bool is_first = true;
        FOR_EACH (holding, holdings->all) {
            if (holding->kind != kinds[i].kind)
                continue;
            if (is_first)
                fprintf(out, "%s%s for", ftell(out) ? "; " : "", kinds[i].name);
            fprintf(out, "%s sm_%d%.1s", is_first ? "" : ",", holding->target.architecture,
                    &holding->target.variant);
            is_first = false;
        }
    }
    memory_check(fclose(out) == 0);
    return text;
}

bool holdings_choose(struct holdings *holdings, struct target *target, struct reason *why) {
    if (holdings->all.count)
        qsort(holdings->all.items, holdings->all.count, sizeof(struct holding), compare_holdings);
    bool is_given = target->architecture != 0;
    bool found = false;
    bool has_others = false;
    FOR_EACH (holding, holdings->all)
        if (!is_given && holding->kind == CODE_CUBIN &&
            (!target->architecture || holding->target.architecture <= CUBIN_NEWEST_ARCHITECTURE))
            target->architecture = holding->target.architecture;
    FOR_EACH (holding, holdings->all) {
        found |= is_match(*target, *holding);
        has_others |= holding->kind == CODE_CUBIN && !is_match(*target, *holding);
    }
    char *held = describe(holdings);
    if (!*held)
        reason_format(why, "it holds no CUDA device code");
    else if (!found && is_given)
        reason_format(why, "it has no cubin for sm_%d%.1s; it holds %s", target->architecture,
                      &target->variant, held);
    else if (!found)
        reason_format(why, "it has no cubin, only %s; build it with -arch=sm_NN", held);
    else if (has_others && !is_given)
        log_line("reading sm_%d; --arch picks another of: %s", target->architecture, held);
    free(held);
    return found;
}
