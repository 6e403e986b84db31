/* PTX wants each name declared before its use. So the result has a declaration of every function,
 * then the variables, each after those that its initialiser names, and then all the rest. */
#include "tools/ptx/ptx_join.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/common/memory.h"
#include "tools/ptx/ptx_body.h"
#include "tools/ptx/ptx_writer.h"

enum { MOST_DEPTH = 1000 }; /* Of variables that are initialised with each other's addresses. */

/* What a name will mean in the result. */
struct symbol {
    const struct unit *unit;
    const struct ptx_item *item; /* Its definition, or else a declaration. */
    int suffix;                  /* Not 0 where it must be renamed. */
    bool is_written;
};

struct unit {
    struct ptx_module module;
    int number;
    int64_t files_before;       /* Added to its numbers of source files. */
    struct ptx_table *internal; /* To positions among the symbols. */
};

struct joiner {
    ARRAY(struct unit) units;
    ARRAY(struct symbol) symbols;
    struct ptx_table *taken; /* The names that stay as they are, to positions among the symbols. */
    FILE *out;
};

static bool is_symbol(const struct ptx_item *item) {
    return item->kind == PTX_KERNEL || item->kind == PTX_FUNCTION || item->kind == PTX_VARIABLE;
}

/* Whether `item` is the one that stands for its name in its unit. */
static bool is_chosen(const struct unit *unit, const struct ptx_item *item) {
    int chosen = ptx_table_get(unit->module.by_name, item->declared.name);
    return is_symbol(item) && (chosen == ptx_module_position(&unit->module, item) ||
                               unit->module.items.items[chosen].kind == PTX_ALIAS);
}

static int strength(const struct ptx_item *item) {
    return ptx_item_is_defined(item) ? (int)item->declared.linkage : PTX_EXTERN;
}

/* Of equals, common variables take the largest size, and dynamic shared memory the most alignment.
 */
static bool is_preferred(const struct ptx_item *item, const struct ptx_item *other) {
    if (strength(item) != strength(other))
        return strength(item) > strength(other);
    if (item->declared.size_bytes != other->declared.size_bytes)
        return item->declared.size_bytes > other->declared.size_bytes;
    return item->declared.alignment > other->declared.alignment;
}

static bool add_external(struct joiner *joiner, const struct unit *unit,
                         const struct ptx_item *item, struct reason *why) {
    struct symbol symbol = {.unit = unit, .item = item};
    int position = ptx_table_get(joiner->taken, item->declared.name);
    if (position == PTX_NONE) {
        ptx_table_set(&joiner->taken, item->declared.name, (int)joiner->symbols.count);
        memory_check(ARRAY_PUSH(joiner->symbols, symbol));
        return true;
    }
    struct symbol *known = &joiner->symbols.items[position];
    if (strength(item) == PTX_VISIBLE && strength(known->item) == PTX_VISIBLE)
        return fail(why, "two of its units define %.*s", PTX_TEXT(item->declared.name));
    if (is_preferred(item, known->item))
        *known = symbol;
    return true;
}

static void add_internal(struct joiner *joiner, struct unit *unit, const struct ptx_item *item) {
    struct ptx_token name = item->declared.name;
    bool clashes = ptx_table_get(joiner->taken, name) != PTX_NONE;
    if (!clashes)
        ptx_table_set(&joiner->taken, name, (int)joiner->symbols.count);
    ptx_table_set(&unit->internal, name, (int)joiner->symbols.count);
    struct symbol symbol = {.unit = unit, .item = item, .suffix = clashes ? unit->number : 0};
    memory_check(ARRAY_PUSH(joiner->symbols, symbol));
}

static bool choose_symbols(struct joiner *joiner, struct reason *why) {
    FOR_EACH (unit, joiner->units)
        FOR_EACH (item, unit->module.items)
            if (is_chosen(unit, item) && item->declared.linkage != PTX_INTERNAL &&
                !add_external(joiner, unit, item, why))
                return false;
    FOR_EACH (unit, joiner->units)
        FOR_EACH (item, unit->module.items)
            if (is_chosen(unit, item) && item->declared.linkage == PTX_INTERNAL)
                add_internal(joiner, unit, item);
    return true;
}

/* NULL if the unit does not declare that name. */
static struct symbol *symbol_of(const struct joiner *joiner, const struct unit *unit,
                                struct ptx_token name) {
    int position = ptx_table_get(unit->internal, name);
    if (position == PTX_NONE && ptx_table_get(unit->module.by_name, name) != PTX_NONE)
        position = ptx_table_get(joiner->taken, name);
    return position == PTX_NONE ? NULL : &joiner->symbols.items[position];
}

static void add_suffix(struct ptx_writer *writer, struct ptx_token name, int suffix) {
    ptx_copy(writer, ptx_end(name));
    if (suffix)
        fprintf(writer->out, "$unit%d", suffix);
}

static void rename_symbol(const struct joiner *joiner, const struct unit *unit,
                          struct ptx_writer *writer, struct ptx_token name) {
    const struct symbol *symbol = symbol_of(joiner, unit, name);
    if (symbol)
        add_suffix(writer, name, symbol->suffix);
}

static void renumber_file(const struct unit *unit, struct ptx_writer *writer,
                          struct ptx_token token) {
    int64_t number = 0;
    if (ptx_integer(token, &number))
        fprintf(ptx_cut_token(writer, token), "%" PRId64, number + unit->files_before);
}

/* Writes an item from `start` on, where every word is the module's own name or a section's label.
 */
static void write_words(const struct joiner *joiner, const struct unit *unit,
                        const struct ptx_item *item, const char *start) {
    struct ptx_writer writer = {.out = joiner->out, .copied = start};
    for (const char *at = start; at < item->end;) {
        struct ptx_token token = ptx_next(&at);
        if (ptx_is(token, ".file") && item->kind == PTX_FILE)
            renumber_file(unit, &writer, ptx_next(&at));
        else if (token.kind == PTX_WORD && item->kind == PTX_SECTION)
            add_suffix(&writer, token, unit->number);
        else if (token.kind == PTX_WORD)
            rename_symbol(joiner, unit, &writer, token);
    }
    ptx_copy(&writer, item->end);
}

static bool write_variable(struct joiner *joiner, struct symbol *symbol, int depth,
                           struct reason *why) {
    const struct ptx_item *item = symbol->item;
    if (item->kind != PTX_VARIABLE || symbol->is_written)
        return true;
    if (depth == MOST_DEPTH)
        return fail(why, "over %d of its variables point to each other in a chain", MOST_DEPTH);
    symbol->is_written = true;
    for (const char *at = item->declared.initialiser; at && at < item->end;) {
        struct ptx_token token = ptx_next(&at);
        struct symbol *named =
            token.kind == PTX_WORD ? symbol_of(joiner, symbol->unit, token) : NULL;
        if (named && !write_variable(joiner, named, depth + 1, why))
            return false;
    }
    fprintf(joiner->out, "%.*s ", (int)(item->declared.qualifiers_end - item->start), item->start);
    write_words(joiner, symbol->unit, item, item->declared.name.start);
    fputs(";\n", joiner->out);
    return true;
}

static void write_prototype(const struct joiner *joiner, const struct symbol *symbol) {
    const struct ptx_item *item = symbol->item;
    struct ptx_writer writer = {.out = joiner->out, .copied = item->start};
    add_suffix(&writer, item->declared.name, symbol->suffix);
    ptx_copy(&writer, item->directives);
    for (const char *at = item->directives; ptx_peek(at).kind == PTX_DOTTED;) {
        struct ptx_token directive = ptx_peek(at);
        ptx_skip_directive(&at);
        if (item->kind == PTX_FUNCTION && !ptx_is(directive, ".pragma"))
            fprintf(joiner->out, "\n%.*s", (int)(at - directive.start), directive.start);
    }
    fputs(";\n", joiner->out);
}

static void write_location(const struct unit *unit, const struct ptx_body *body,
                           const struct ptx_statement *location, struct ptx_writer *writer) {
    for (int i = location->span.first + 1; i < location->span.end; i++) {
        struct ptx_token before = ptx_token_at(body, i - 1);
        struct ptx_token token = ptx_token_at(body, i);
        if (ptx_is_one_of(before, ".loc inlined_at"))
            renumber_file(unit, writer, token);
        else if (ptx_is(before, "function_name") && token.kind == PTX_WORD)
            add_suffix(writer, token, unit->number);
    }
}

static bool write_function(const struct joiner *joiner, const struct symbol *symbol,
                           struct reason *why) {
    const struct unit *unit = symbol->unit;
    struct ptx_body *body = ptx_body_read(&unit->module, symbol->item, why);
    if (!body)
        return false;
    struct ptx_writer writer = {.out = joiner->out, .copied = symbol->item->start};
    add_suffix(&writer, symbol->item->declared.name, symbol->suffix);
    FOR_EACH (statement, body->statements) {
        if (statement->kind == PTX_LOCATION)
            write_location(unit, body, statement, &writer);
        for (int i = statement->span.first; i < statement->span.end; i++)
            if (ptx_name_at(body, i) && ptx_name_at(body, i)->item)
                rename_symbol(joiner, unit, &writer, ptx_token_at(body, i));
    }
    ptx_copy(&writer, symbol->item->end);
    ptx_body_free(body);
    return true;
}

/* .loc refers to .debug_str. Other sections describe one unit, and ptxas writes its own lines. */
static bool is_kept_directive(const struct ptx_item *item) {
    return item->kind == PTX_SECTION ? ptx_is(item->declared.name, ".debug_str") : !is_symbol(item);
}

static bool write_rest(const struct joiner *joiner, const struct unit *unit, struct reason *why) {
    FOR_EACH (item, unit->module.items) {
        const struct symbol *symbol =
            item->kind <= PTX_ALIAS ? symbol_of(joiner, unit, item->declared.name) : NULL;
        if (item->body && symbol && symbol->item == item) {
            if (!write_function(joiner, symbol, why))
                return false;
        } else if (is_kept_directive(item) && (!symbol || symbol->unit == unit)) {
            write_words(joiner, unit, item, item->start);
        } else {
            continue;
        }
        fputc('\n', joiner->out);
    }
    return true;
}

/* "9.0" is over "8.8", and "sm_100" over "sm_90a", which is over "sm_90". */
static struct ptx_token later_of(struct ptx_token one, struct ptx_token other) {
    char texts[2][16];
    snprintf(texts[0], sizeof texts[0], "%.*s", one.length, one.length ? one.start : "");
    snprintf(texts[1], sizeof texts[1], "%.*s", other.length, other.length ? other.start : "");
    return strverscmp(texts[0], texts[1]) >= 0 ? one : other;
}

static bool write_all(struct joiner *joiner, struct reason *why) {
    struct ptx_token version = {0};
    struct ptx_token target = {0};
    FOR_EACH (unit, joiner->units) {
        version = later_of(version, unit->module.version);
        target = later_of(target, unit->module.target);
    }
    if (!version.length || !target.length)
        return fail(why, "its PTX states no version or no target");
    fprintf(joiner->out, ".version %.*s\n.target %.*s\n.address_size 64\n", PTX_TEXT(version),
            PTX_TEXT(target));
    FOR_EACH (symbol, joiner->symbols)
        if (symbol->item->kind != PTX_VARIABLE)
            write_prototype(joiner, symbol);
    FOR_EACH (symbol, joiner->symbols)
        if (!write_variable(joiner, symbol, 0, why))
            return false;
    FOR_EACH (unit, joiner->units)
        if (!write_rest(joiner, unit, why))
            return false;
    return true;
}

static bool read_units(struct joiner *joiner, const char *const *texts, size_t count,
                       struct reason *why) {
    int64_t files = 0;
    for (size_t i = 0; i < count; i++) {
        struct unit unit = {ptx_module_read(texts[i]), (int)i + 1, files, NULL};
        memory_check(ARRAY_PUSH(joiner->units, unit));
        if (unit.module.fault)
            return ptx_module_fail_at(&unit.module, unit.module.fault, why);
        if (unit.module.is_debug)
            return fail(why, "it is built with -G");
        if (!ptx_is(unit.module.address_size, "64"))
            return fail(why, "one of its units does not have addresses of 64 bits");
        FOR_EACH (item, unit.module.items) {
            const char *at = item->start;
            int64_t number = 0;
            if (ptx_take(&at, ".file") && ptx_integer(ptx_peek(at), &number) &&
                number <= INT32_MAX && number + unit.files_before > files)
                files = number + unit.files_before;
        }
    }
    return true;
}

char *ptx_join(const char *const *texts, size_t count, struct reason *why) {
    struct joiner joiner = {0};
    struct ptx_writer writer;
    ptx_writer_open(&writer, NULL);
    joiner.out = writer.out;
    bool is_joined = read_units(&joiner, texts, count, why) && choose_symbols(&joiner, why) &&
                     write_all(&joiner, why);
    char *text = ptx_writer_close(&writer);
    FOR_EACH (unit, joiner.units) {
        ptx_module_free(&unit->module);
        ptx_table_free(unit->internal);
    }
    ptx_table_free(joiner.taken);
    free(joiner.units.items);
    free(joiner.symbols.items);
    if (is_joined)
        return text;
    free(text);
    return NULL;
}
