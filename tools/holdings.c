#include "tools/holdings.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/text.h"
#include "collectors/cubin/cubin.h"
#include "tools/kernel_symbols.h"
#include "tools/memory.h"

enum { MAX_HOLDINGS = 256 };

struct held_kernel {
    uint64_t key; /* A checksum of its symbol, and of its scope. */
    char *symbol;
    int fatbin_no;
    uint8_t holdings[MAX_HOLDINGS / 8]; /* A bit for each holding's number. */
    UT_hash_handle hh;
};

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
    return (struct holding){entry->kind, {entry->architecture, entry->variant}, 0};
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

/* Where the kernels of one entry go. */
struct listing {
    struct holdings *holdings;
    size_t holding_number;
    int fatbin_no;
};

/* Equal symbols are one kernel if `scope` is equal too. */
static void mark_held(struct held_kernel **table, struct bytes symbol, int scope,
                      const struct listing *listing) {
    uint64_t key = names_checksum(symbol.data, symbol.size, (uint64_t)scope);
    struct held_kernel *kernel = NULL;
    HASH_FIND(hh, *table, &key, sizeof key, kernel);
    if (!kernel) {
        kernel = memory_need(calloc(1, sizeof *kernel));
        kernel->key = key;
        kernel->symbol = memory_need(strndup((const char *)symbol.data, symbol.size));
        kernel->fatbin_no = listing->fatbin_no;
        HASH_ADD(hh, *table, key, sizeof key, kernel);
        memory_check(HASH_ADDED(kernel));
    }
    kernel->holdings[listing->holding_number / 8] |= 1U << listing->holding_number % 8;
}

static void add_kernel(struct bytes symbol, bool is_local, void *state) {
    const struct listing *listing = state;
    mark_held(&listing->holdings->kernels, symbol, is_local ? listing->fatbin_no : 0, listing);
    mark_held(&listing->holdings->names, symbol, 0, listing);
}

static bool is_held_in(const struct held_kernel *kernel, const struct holding *holding) {
    return kernel->holdings[holding->number / 8] >> holding->number % 8 & 1;
}

/* Keeps the form that tells the most, and of that form the newest architecture. */
static void take_best_form(struct skipped_record *record, enum code_form form, int architecture) {
    if (form > record->form || (form == record->form && architecture > record->architecture)) {
        record->form = form;
        record->architecture = architecture;
    }
}

/* The entries of a fatbin are one source in several forms, so any that can be listed will do. */
static void note_fatbin(struct holdings *holdings, const struct code_entry *entry, bool is_listed) {
    size_t *count = &holdings->unlisted_fatbins.count;
    bool is_noted =
        *count && holdings->unlisted_fatbins.items[*count - 1].fatbin_no == entry->fatbin_no;
    if (is_listed) {
        holdings->last_listed_fatbin = entry->fatbin_no;
        *count -= is_noted;
    }
    if (holdings->last_listed_fatbin == entry->fatbin_no)
        return;
    if (!is_noted)
        memory_check(ARRAY_PUSH(holdings->unlisted_fatbins,
                                (struct skipped_record){.fatbin_no = entry->fatbin_no}));
    take_best_form(&holdings->unlisted_fatbins.items[*count - 1],
                   entry->kind == CODE_LTO ? FORM_LTO_IR : FORM_UNREADABLE, entry->architecture);
}

bool holdings_add(struct holdings *holdings, const struct code_entry *entry, struct bytes image,
                  struct reason *why) {
    struct holding holding = holding_of(entry);
    while (holding.number < holdings->all.count &&
           compare_holdings(&holdings->all.items[holding.number], &holding) != 0)
        holding.number++;
    if (holding.number == MAX_HOLDINGS)
        return fail(why, "it has more than the limit of %d kinds of code", MAX_HOLDINGS);
    if (holding.number == holdings->all.count)
        memory_check(ARRAY_PUSH(holdings->all, holding));
    struct listing listing = {holdings, holding.number, entry->fatbin_no};
    note_fatbin(
        holdings, entry,
        (entry->kind == CODE_CUBIN && kernel_symbols_of_cubin(image, add_kernel, &listing)) ||
            (entry->kind == CODE_PTX && kernel_symbols_of_ptx(image, add_kernel, &listing)));
    return true;
}

static bool has_cubin(const struct holdings *holdings, const struct held_kernel *kernel,
                      struct target target) {
    FOR_EACH (holding, holdings->all)
        if (is_held_in(kernel, holding) && is_match(target, *holding))
            return true;
    return false;
}

/* An architecture, and how many kernels have a cubin for it. They are counted by name, since a
 * static kernel in a header can be in a thousand fatbins. */
struct candidate {
    int architecture;
    size_t kernels;
};

/* Among the architectures that can be read; `holdings->all` is sorted. Of equals, the newer. */
static void find_candidates(const struct holdings *holdings, struct candidate *newest,
                            struct candidate *fullest) {
    *newest = *fullest = (struct candidate){0};
    FOR_EACH (holding, holdings->all) {
        struct candidate next = {holding->target.architecture, 0};
        if (holding->kind != CODE_CUBIN ||
            (newest->architecture && next.architecture > CUBIN_NEWEST_ARCHITECTURE))
            continue;
        for (const struct held_kernel *kernel = holdings->names; kernel; kernel = kernel->hh.next)
            next.kernels += has_cubin(holdings, kernel, (struct target){next.architecture, '\0'});
        *newest = next;
        if (next.architecture >= CUBIN_OLDEST_ARCHITECTURE && next.kernels >= fullest->kernels)
            *fullest = next;
    }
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
    struct candidate newest;
    struct candidate fullest;
    find_candidates(holdings, &newest, &fullest);
    bool takes_fullest = !is_given && 2 * newest.kernels < fullest.kernels;
    if (!is_given)
        target->architecture = takes_fullest ? fullest.architecture : newest.architecture;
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
    else if (takes_fullest)
        log_line(
            "reading sm_%d, which has the most kernels, %zu by name; the newest, sm_%d, has only %zu; "
            "--arch picks another of: %s",
            fullest.architecture, fullest.kernels, newest.architecture, newest.kernels, held);
    else if (has_others && !is_given)
        log_line("reading sm_%d; --arch picks another of: %s", target->architecture, held);
    free(held);
    return found;
}

void holdings_put_skipped(const struct holdings *holdings, struct target target,
                          struct store *store) {
    for (const struct held_kernel *kernel = holdings->kernels; kernel; kernel = kernel->hh.next) {
        if (has_cubin(holdings, kernel, target))
            continue;
        struct skipped_record skipped = {.symbol = kernel->symbol, .fatbin_no = kernel->fatbin_no};
        FOR_EACH (holding, holdings->all)
            if (is_held_in(kernel, holding))
                take_best_form(&skipped, holding->kind == CODE_CUBIN ? FORM_CUBIN : FORM_PTX,
                               holding->target.architecture);
        store_put_skipped(store, &skipped);
    }
    FOR_EACH (fatbin, holdings->unlisted_fatbins)
        store_put_skipped(store, fatbin);
}

static void free_kernel(struct held_kernel *kernel) {
    free(kernel->symbol);
    free(kernel);
}

void holdings_clear(struct holdings *holdings) {
    HASH_RELEASE(holdings->kernels, free_kernel);
    HASH_RELEASE(holdings->names, free_kernel);
    free(holdings->all.items);
    free(holdings->unlisted_fatbins.items);
}
