#include "tools/ptx/ptx_module.h"

#include <limits.h>
#include <stdlib.h>

#include "tools/common/memory.h"

bool ptx_item_is_defined(const struct ptx_item *item) {
    return item->body || item->kind == PTX_ALIAS ||
           (item->kind == PTX_VARIABLE && item->declared.linkage != PTX_EXTERN);
}

bool ptx_item_is_toolkits(const struct ptx_item *item) {
    return ptx_starts_with(item->declared.name, "__internal_") ||
           ptx_starts_with(item->declared.name, "__cuda");
}

static const struct ptx_item *find(const struct ptx_module *module, struct ptx_token name) {
    int position = ptx_table_get(module->by_name, name);
    return position == PTX_NONE ? NULL : &module->items.items[position];
}

static void add(struct ptx_module *module, struct ptx_item item, const char *end) {
    item.end = end;
    if (item.kind <= PTX_ALIAS) {
        const struct ptx_item *known = find(module, item.declared.name);
        if (!known || (ptx_item_is_defined(&item) && !ptx_item_is_defined(known)))
            ptx_table_set(&module->by_name, item.declared.name, (int)module->items.count);
    }
    memory_check(ARRAY_PUSH(module->items, item));
}

/* Moves past a list in parentheses. Returns where its contents start, or NULL if none is next. */
static const char *skip_list(const char **at) {
    if (!ptx_take(at, "("))
        return NULL;
    const char *start = *at;
    for (int depth = 1; depth;) {
        struct ptx_token token = ptx_next(at);
        depth = token.kind == PTX_END ? 0 : depth + ptx_is(token, "(") - ptx_is(token, ")");
    }
    return start;
}

static void skip_values(const char **at) {
    for (struct ptx_token token = ptx_peek(*at);
         token.kind == PTX_NUMBER || token.kind == PTX_STRING || ptx_is(token, ",");
         token = ptx_peek(*at))
        *at = ptx_end(token);
}

void ptx_skip_directive(const char **at) {
    bool is_pragma = ptx_is(ptx_next(at), ".pragma");
    skip_values(at);
    if (is_pragma)
        ptx_take(at, ";");
}

int ptx_item_threads(const struct ptx_item *kernel, const char *directive) {
    const char *at = kernel->directives;
    while (!ptx_take(&at, directive)) {
        if (ptx_peek(at).kind != PTX_DOTTED)
            return 0;
        ptx_skip_directive(&at);
    }
    int64_t threads = 1;
    do {
        int64_t size = 0;
        if (!ptx_integer(ptx_next(&at), &size) || size < 1 || size > PTX_MOST_THREADS / threads)
            return 0;
        threads *= size;
    } while (ptx_take(&at, ","));
    return (int)threads;
}

static bool skip_file(const char **at) {
    int64_t number = 0;
    bool is_numbered = ptx_integer(ptx_next(at), &number);
    skip_values(at);
    return is_numbered;
}

static bool read_function(struct ptx_module *module, struct ptx_item item, const char **at) {
    if (ptx_take(at, ".attribute"))
        skip_list(at);
    item.results = skip_list(at);
    item.declared.name = ptx_next(at);
    item.parameters = skip_list(at);
    item.directives = *at;
    while (ptx_peek(*at).kind == PTX_DOTTED)
        ptx_skip_directive(at);
    struct ptx_token last = ptx_next(at);
    item.body = ptx_is(last, "{") ? last.start : NULL;
    if (!(item.body ? ptx_skip_braces(at) : ptx_is(last, ";")) ||
        item.declared.name.kind != PTX_WORD)
        return false;
    add(module, item, *at);
    return true;
}

static bool read_variables(struct ptx_module *module, const char **at) {
    struct ptx_item item = {.kind = PTX_VARIABLE, .start = *at};
    if (!ptx_read_qualifiers(at, &item.declared))
        return false;
    do {
        if (!ptx_read_declarator(at, &item.declared))
            return false;
        add(module, item, *at);
    } while (ptx_take(at, ","));
    return ptx_take(at, ";");
}

/* Returns false for any other directive too. */
static bool read_header(struct ptx_module *module, struct ptx_token directive, const char **at) {
    if (ptx_is(directive, ".version"))
        return (module->version = ptx_next(at)).kind == PTX_NUMBER;
    if (ptx_is(directive, ".address_size"))
        return (module->address_size = ptx_next(at)).kind == PTX_NUMBER;
    if (!ptx_is(directive, ".target"))
        return false;
    do {
        struct ptx_token word = ptx_next(at);
        module->is_debug |= ptx_is(word, "debug");
        if (ptx_starts_with(word, "sm_"))
            module->target = word;
    } while (ptx_take(at, ","));
    return true;
}

/* Moves past one token at least, and never back over more than two. */
static bool read_item(struct ptx_module *module, const char **at) {
    struct ptx_item item = {.start = *at};
    item.declared.linkage = ptx_read_linkage(at);
    struct ptx_token directive = ptx_next(at);
    bool is_read = false;
    if (ptx_is_one_of(directive, ".entry .func")) {
        item.kind = ptx_is(directive, ".entry") ? PTX_KERNEL : PTX_FUNCTION;
        return read_function(module, item, at);
    }
    if (ptx_space_of(directive)) {
        *at = item.start;
        return read_variables(module, at);
    }
    if (ptx_is(directive, ".file")) {
        item.kind = PTX_FILE;
        is_read = skip_file(at);
    } else if (ptx_is(directive, ".pragma")) {
        item.kind = PTX_PRAGMA;
        skip_values(at);
        is_read = ptx_take(at, ";");
    } else if (ptx_is(directive, ".section")) {
        item.kind = PTX_SECTION;
        item.declared.name = ptx_next(at);
        is_read = ptx_take(at, "{") && ptx_skip_braces(at);
    } else if (ptx_is(directive, ".alias")) {
        item.kind = PTX_ALIAS;
        item.declared.name = ptx_next(at);
        is_read = ptx_take(at, ",") && (item.aliased = ptx_next(at)).kind == PTX_WORD &&
                  ptx_take(at, ";");
    } else {
        return read_header(module, directive, at);
    }
    if (is_read)
        add(module, item, *at);
    return is_read;
}

struct ptx_module ptx_module_read(const char *text) {
    struct ptx_module module = {.text = text};
    if (strlen(text) > INT_MAX / 2) { /* Positions and lengths are ints. */
        module.fault = text;
        return module;
    }
    for (const char *at = text; *(at = ptx_peek(at).start);) {
        const char *start = at;
        if (!read_item(&module, &at) && !module.fault)
            module.fault = start;
    }
    return module;
}

void ptx_module_free(struct ptx_module *module) {
    free(module->items.items);
    ptx_table_free(module->by_name);
}

const struct ptx_item *ptx_module_find(const struct ptx_module *module, struct ptx_token name) {
    const struct ptx_item *item = find(module, name);
    return item && item->kind == PTX_ALIAS ? find(module, item->aliased) : item;
}

const struct ptx_item *ptx_module_kernel(const struct ptx_module *module, const char *symbol) {
    const struct ptx_item *item = find(module, ptx_word(symbol));
    return item && item->kind == PTX_KERNEL && item->body ? item : NULL;
}

bool ptx_module_fail_at(const struct ptx_module *module, const char *at, struct reason *why) {
    size_t line = 1;
    for (const char *before = module->text; before < at; before++)
        line += *before == '\n';
    return fail(why, "line %zu of its PTX is not understood", line);
}

const struct ptx_item *ptx_module_need_kernel(const struct ptx_module *module, const char *symbol,
                                              struct reason *why) {
    const struct ptx_item *kernel = ptx_module_kernel(module, symbol);
    if (module->fault)
        ptx_module_fail_at(module, module->fault, why);
    else if (!kernel)
        reason_format(why, "the PTX lacks its body");
    return module->fault ? NULL : kernel;
}
