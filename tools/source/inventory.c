#include "tools/source/inventory.h"

#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/log.h"
#include "collectors/cubin/cubin.h"
#include "collectors/cubin/file/kernel_symbols.h"
#include "tools/common/memory.h"

enum { MAX_CODE_TYPES = 256 };

struct listed_kernel {
    uint64_t key; /* A checksum of its symbol, and of its scope. */
    char *symbol;
    int fatbin_no;
    uint8_t types[MAX_CODE_TYPES / 8]; /* A bit for each type's number. */
    UT_hash_handle hh;
};

bool inventory_parse_target(const char *text, struct target *target, struct reason *why) {
    static const char *const prefixes[] = {"sm_", "sm", "compute_", "compute", ""};
    const char *const *prefix = prefixes;
    while (strncasecmp(text, *prefix, strlen(*prefix)) != 0)
        prefix++;
    const char *digits = text + strlen(*prefix);
    char *end = NULL;
    long number = strtol(digits, &end, 10);
    bool is_number = *digits >= '1' && *digits <= '9' && number <= 999;
    /* A compute capability, such as 9.0. */
    if (is_number && end[0] == '.' && end[1] >= '0' && end[1] <= '9') {
        number = number * 10 + end[1] - '0';
        end += 2;
    }
    if (!is_number || (*end && (!strchr("af", *end) || end[1])))
        return fail(why, "--arch: '%s' is not an architecture such as sm_90", text);
    *target = (struct target){(int)number, *end};
    return true;
}

static bool is_match(struct target wanted, struct code_type type) {
    return type.kind == CODE_CUBIN && type.target.architecture == wanted.architecture &&
           (!wanted.variant || !type.target.variant || wanted.variant == type.target.variant);
}

static struct code_type type_of(const struct code_entry *entry) {
    return (struct code_type){entry->kind, {entry->architecture, entry->variant}, 0};
}

bool inventory_match(struct target target, const struct code_entry *entry) {
    return is_match(target, type_of(entry));
}

static int compare_types(const void *left, const void *right) {
    const struct code_type *a = left;
    const struct code_type *b = right;
    if (a->target.architecture != b->target.architecture)
        return a->target.architecture - b->target.architecture;
    return a->kind != b->kind ? (int)a->kind - (int)b->kind : a->target.variant - b->target.variant;
}

/* Where the kernels of one entry go. */
struct listing {
    struct inventory *inventory;
    size_t type_number;
    int fatbin_no;
    bool has_kernels;
};

/* Equal symbols are one kernel if `scope` is equal too. */
static void list_kernel(struct listed_kernel **table, struct bytes symbol, int scope,
                        const struct listing *listing) {
    uint64_t key = names_checksum(symbol.data, symbol.size, (uint64_t)scope);
    struct listed_kernel *kernel = NULL;
    HASH_FIND(hh, *table, &key, sizeof key, kernel);
    if (!kernel) {
        kernel = memory_need(calloc(1, sizeof *kernel));
        kernel->key = key;
        kernel->symbol = memory_need(strndup((const char *)symbol.data, symbol.size));
        kernel->fatbin_no = listing->fatbin_no;
        HASH_ADD(hh, *table, key, sizeof key, kernel);
        memory_check(HASH_ADDED(kernel));
    }
    kernel->types[listing->type_number / 8] |= 1U << listing->type_number % 8;
}

static void add_kernel(struct bytes symbol, bool is_local, void *state) {
    struct listing *listing = state;
    listing->has_kernels = true;
    list_kernel(&listing->inventory->kernels, symbol, is_local ? listing->fatbin_no : 0, listing);
    list_kernel(&listing->inventory->names, symbol, 0, listing);
}

static bool exists_as(const struct listed_kernel *kernel, const struct code_type *type) {
    return kernel->types[type->number / 8] >> type->number % 8 & 1;
}

/* Keeps the form that tells the most, and of that form the newest architecture. */
static void take_best_form(struct skipped_record *record, enum code_form form, int architecture) {
    if (form > record->form || (form == record->form && architecture > record->architecture)) {
        record->form = form;
        record->architecture = architecture;
    }
}

/* The entries of a fatbin are one source in several forms, so any that can be listed will do. */
static void note_fatbin(struct inventory *inventory, const struct code_entry *entry,
                        bool is_listed) {
    size_t *count = &inventory->unlisted_fatbins.count;
    bool is_noted =
        *count && inventory->unlisted_fatbins.items[*count - 1].fatbin_no == entry->fatbin_no;
    if (is_listed) {
        inventory->last_listed_fatbin = entry->fatbin_no;
        *count -= is_noted;
    }
    if (inventory->last_listed_fatbin == entry->fatbin_no)
        return;
    if (!is_noted)
        memory_check(ARRAY_PUSH(inventory->unlisted_fatbins,
                                (struct skipped_record){.fatbin_no = entry->fatbin_no}));
    take_best_form(&inventory->unlisted_fatbins.items[*count - 1],
                   entry->kind == CODE_LTO ? FORM_LTO_IR : FORM_UNREADABLE, entry->architecture);
}

/* Adds the type if it is new. False past the limit. */
static bool number_type(struct inventory *inventory, struct code_type *type, struct reason *why) {
    FOR_EACH (known, inventory->types)
        if (compare_types(known, type) == 0) {
            type->number = known->number;
            return true;
        }
    type->number = inventory->types.count;
    if (type->number == MAX_CODE_TYPES)
        return fail(why, "it has more than the limit of %d kinds of code", MAX_CODE_TYPES);
    memory_check(ARRAY_PUSH(inventory->types, *type));
    return true;
}

bool inventory_add(struct inventory *inventory, const struct code_entry *entry, struct bytes image,
                   bool *has_kernels, struct reason *why) {
    struct code_type type = type_of(entry);
    if (!number_type(inventory, &type, why))
        return false;
    struct listing listing = {inventory, type.number, entry->fatbin_no, false};
    note_fatbin(
        inventory, entry,
        (entry->kind == CODE_CUBIN && kernel_symbols_of_cubin(image, add_kernel, &listing)) ||
            (entry->kind == CODE_PTX && kernel_symbols_of_ptx(image, add_kernel, &listing)));
    *has_kernels = listing.has_kernels;
    return true;
}

static bool has_cubin(const struct inventory *inventory, const struct listed_kernel *kernel,
                      struct target target) {
    FOR_EACH (type, inventory->types)
        if (exists_as(kernel, type) && is_match(target, *type))
            return true;
    return false;
}

/* An architecture, and how many kernels have a cubin for it. They are counted by name, since a
 * static kernel in a header can be in a thousand fatbins. */
struct candidate {
    int architecture;
    size_t kernels;
};

/* Among the architectures that can be read; `inventory->types` is sorted. Of equals, the newer. */
static void find_candidates(const struct inventory *inventory, struct candidate *newest,
                            struct candidate *fullest) {
    *newest = *fullest = (struct candidate){0};
    FOR_EACH (type, inventory->types) {
        struct candidate next = {type->target.architecture, 0};
        if (type->kind != CODE_CUBIN ||
            (newest->architecture && next.architecture > CUBIN_NEWEST_ARCHITECTURE))
            continue;
        for (const struct listed_kernel *kernel = inventory->names; kernel;
             kernel = kernel->hh.next)
            next.kernels += has_cubin(inventory, kernel, (struct target){next.architecture, '\0'});
        *newest = next;
        if (next.architecture >= CUBIN_OLDEST_ARCHITECTURE && next.kernels >= fullest->kernels)
            *fullest = next;
    }
}

char *inventory_describe(const struct inventory *inventory) {
    static const struct {
        unsigned kind;
        const char *name;
    } kinds[] = {{CODE_CUBIN, "cubins"}, {CODE_PTX, "PTX"}, {CODE_LTO, "LTO IR"}};
    char *text = NULL;
    size_t size = 0;
    FILE *out = memory_need(open_memstream(&text, &size));
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        bool is_first = true;
        FOR_EACH (type, inventory->types) {
            if (type->kind != kinds[i].kind)
                continue;
            if (is_first)
                fprintf(out, "%s%s for", ftell(out) ? "; " : "", kinds[i].name);
            fprintf(out, "%s sm_%d%.1s", is_first ? "" : ",", type->target.architecture,
                    &type->target.variant);
            is_first = false;
        }
    }
    memory_check(fclose(out) == 0);
    return text;
}

/* That of the newest PTX, as far as its cubins could be read. 0 if there is no PTX. */
static int architecture_for_ptx(const struct inventory *inventory) {
    int architecture = 0;
    FOR_EACH (type, inventory->types)
        if (type->kind == CODE_PTX &&
            (!architecture || type->target.architecture <= CUBIN_NEWEST_ARCHITECTURE))
            architecture = type->target.architecture;
    return architecture && architecture < CUBIN_OLDEST_ARCHITECTURE ? CUBIN_OLDEST_ARCHITECTURE
                                                                    : architecture;
}

void inventory_choose(struct inventory *inventory, struct target *target) {
    if (inventory->types.count)
        qsort(inventory->types.items, inventory->types.count, sizeof(struct code_type),
              compare_types);
    if (target->architecture)
        return;
    struct candidate newest;
    struct candidate fullest;
    find_candidates(inventory, &newest, &fullest);
    bool takes_fullest = 2 * newest.kernels < fullest.kernels;
    target->architecture = takes_fullest ? fullest.architecture : newest.architecture;
    /* The linker adds a cubin without kernels, also to a program that was built as PTX alone. */
    if (!fullest.kernels && inventory->names && architecture_for_ptx(inventory))
        target->architecture = architecture_for_ptx(inventory);
    bool has_others = false;
    FOR_EACH (type, inventory->types)
        has_others |= type->kind == CODE_CUBIN && !is_match(*target, *type);
    char *contents = inventory_describe(inventory);
    if (takes_fullest)
        log_line(
            "reading sm_%d, which has the most kernels, %zu by name; the newest, sm_%d, has only %zu; "
            "--arch picks another of: %s",
            fullest.architecture, fullest.kernels, newest.architecture, newest.kernels, contents);
    else if (has_others)
        log_line("reading sm_%d; --arch picks another of: %s", target->architecture, contents);
    free(contents);
}

bool inventory_has_cubins(const struct inventory *inventory, struct target target) {
    FOR_EACH (type, inventory->types)
        if (is_match(target, *type))
            return true;
    return false;
}

void inventory_put_skipped(const struct inventory *inventory, struct target target,
                           struct store *store) {
    for (const struct listed_kernel *kernel = inventory->kernels; kernel;
         kernel = kernel->hh.next) {
        if (has_cubin(inventory, kernel, target))
            continue;
        struct skipped_record skipped = {.symbol = kernel->symbol, .fatbin_no = kernel->fatbin_no};
        FOR_EACH (type, inventory->types)
            if (exists_as(kernel, type))
                take_best_form(&skipped, type->kind == CODE_CUBIN ? FORM_CUBIN : FORM_PTX,
                               type->target.architecture);
        store_put_skipped(store, &skipped);
    }
    FOR_EACH (fatbin, inventory->unlisted_fatbins)
        store_put_skipped(store, fatbin);
}

static void free_kernel(struct listed_kernel *kernel) {
    free(kernel->symbol);
    free(kernel);
}

void inventory_clear(struct inventory *inventory) {
    HASH_RELEASE(inventory->kernels, free_kernel);
    HASH_RELEASE(inventory->names, free_kernel);
    free(inventory->types.items);
    free(inventory->unlisted_fatbins.items);
}
