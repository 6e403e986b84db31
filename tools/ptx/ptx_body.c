#include "tools/ptx/ptx_body.h"

#include <stdlib.h>

#include "tools/common/memory.h"

enum { MOST_DEPTH = 100 };

struct reader {
    struct ptx_body *body;
    const char *at;
    int block, depth;
};

static int add_name(struct ptx_body *body, struct ptx_table **table, struct ptx_token key,
                    struct ptx_name name) {
    ptx_table_set(table, key, (int)body->names.count);
    memory_check(ARRAY_PUSH(body->names, name));
    return (int)body->names.count - 1;
}

static int declare(struct reader *reader, struct ptx_declaration declared, int token) {
    struct ptx_block *block = &reader->body->blocks.items[reader->block];
    return add_name(
        reader->body, declared.range ? &block->ranges : &block->names, declared.name,
        (struct ptx_name){.declared = declared, .token = token, .block = reader->block});
}

static struct ptx_token take(struct reader *reader) {
    struct ptx_use use = {ptx_next(&reader->at), PTX_NONE};
    memory_check(ARRAY_PUSH(reader->body->tokens, use));
    return use.token;
}

static bool take_if(struct reader *reader, const char *text) {
    return ptx_is(ptx_peek(reader->at), text) && take(reader).kind;
}

/* Takes the tokens that another reader has passed over. */
static void take_until(struct reader *reader, const char *end) {
    while (reader->at < end)
        take(reader);
}

static bool take_rest(struct reader *reader) {
    for (int depth = 0; depth >= 0;) {
        struct ptx_token token = take(reader);
        if (token.kind == PTX_END || ptx_is(token, ";"))
            return token.kind != PTX_END && depth == 0;
        if (token.kind == PTX_MARK)
            depth += ptx_is_one_of(token, "{ [ (") - ptx_is_one_of(token, "} ] )");
    }
    return false;
}

static bool read_declaration(struct reader *reader) {
    struct ptx_body *body = reader->body;
    struct ptx_declaration declared;
    const char *at = reader->at;
    if (!ptx_read_qualifiers(&at, &declared))
        return false;
    size_t first = body->names.count;
    do {
        take_until(reader, at);
        int token = (int)body->tokens.count;
        if (!ptx_read_declarator(&at, &declared))
            return false;
        take_until(reader, at);
        body->tokens.items[token].name = declare(reader, declared, token);
    } while (ptx_take(&at, ","));
    body->names.items[first].is_alone = body->names.count == first + 1 && !declared.range;
    return take_if(reader, ";");
}

static bool take_place(struct reader *reader) {
    for (int i = 0; i < 3; i++)
        if (take(reader).kind != PTX_NUMBER)
            return false;
    return true;
}

/* ".loc 1 2 3, function_name LABEL+4, inlined_at 1 2 3" has no ";". */
static bool read_location(struct reader *reader) {
    bool is_read = take_place(reader);
    while (is_read && take_if(reader, ",")) {
        if (take_if(reader, "inlined_at"))
            is_read = take_place(reader);
        else
            is_read = take_if(reader, "function_name") && take(reader).kind != PTX_MARK &&
                      (!take_if(reader, "+") || take(reader).kind == PTX_NUMBER);
    }
    return is_read;
}

static bool read_directive(struct reader *reader, struct ptx_statement *statement) {
    struct ptx_token first = ptx_peek(reader->at);
    statement->kind = PTX_DIRECTIVE;
    if (ptx_space_of(first) || ptx_is(first, ".extern")) {
        statement->kind = PTX_DECLARATION;
        return read_declaration(reader);
    }
    if (take_if(reader, ".loc")) {
        statement->kind = PTX_LOCATION;
        return read_location(reader);
    }
    return ptx_is_one_of(first, ".pragma .callprototype .calltargets .branchtargets") &&
           take_rest(reader);
}

static bool read_instruction_or_label(struct reader *reader, struct ptx_statement *statement) {
    struct ptx_body *body = reader->body;
    struct ptx_block *block = &body->blocks.items[reader->block];
    bool is_guarded = take_if(reader, "@");
    if (is_guarded)
        take_if(reader, "!");
    if (is_guarded && take(reader).kind != PTX_WORD)
        return false;
    statement->opcode = (int)body->tokens.count;
    struct ptx_token word = take(reader);
    if (word.kind != PTX_WORD)
        return false;
    if (!is_guarded && take_if(reader, ":")) {
        statement->kind = PTX_LABEL;
        block->labels++;
        declare(reader, (struct ptx_declaration){.name = word}, statement->opcode);
        return true;
    }
    statement->kind = PTX_INSTRUCTION;
    block->calls += ptx_is(word, "call");
    while (ptx_peek(reader->at).kind == PTX_DOTTED)
        take(reader);
    statement->operands = (int)body->tokens.count;
    return take_rest(reader);
}

static bool read_statement(struct reader *reader) {
    struct ptx_body *body = reader->body;
    struct ptx_statement statement = {.span.first = (int)body->tokens.count,
                                      .block = reader->block};
    struct ptx_block *block = &body->blocks.items[reader->block];
    bool is_read = true;
    if (take_if(reader, "{")) {
        struct ptx_block child = {reader->block, .statements.first = (int)body->statements.count};
        block->children++;
        statement.kind = PTX_OPEN;
        statement.block = reader->block = (int)body->blocks.count;
        memory_check(ARRAY_PUSH(body->blocks, child));
        is_read = ++reader->depth <= MOST_DEPTH;
    } else if (take_if(reader, "}")) {
        statement.kind = PTX_CLOSE;
        block->statements.end = (int)body->statements.count + 1;
        reader->block = block->parent;
        reader->depth--;
    } else if (ptx_peek(reader->at).kind == PTX_DOTTED) {
        is_read = read_directive(reader, &statement);
    } else {
        is_read = read_instruction_or_label(reader, &statement);
    }
    statement.span.end = (int)body->tokens.count;
    memory_check(ARRAY_PUSH(body->statements, statement));
    return is_read;
}

static bool read_parameters(struct reader *reader, const char *at, int *count) {
    if (!at || ptx_take(&at, ")"))
        return true;
    do {
        struct ptx_declaration declared;
        if (!ptx_read_qualifiers(&at, &declared) || !ptx_read_declarator(&at, &declared))
            return false;
        declare(reader, declared, PTX_NONE);
        ++*count;
    } while (ptx_take(&at, ","));
    return ptx_take(&at, ")");
}

/* "%r<5>" declares %r0 to %r4. Each becomes a name of its own when it is first used. */
static int find_in_range(struct ptx_body *body, struct ptx_block *block, int token) {
    struct ptx_token word = ptx_token_at(body, token);
    struct ptx_token stem = word;
    while (stem.start[stem.length - 1] >= '0' && stem.start[stem.length - 1] <= '9')
        stem.length--;
    int range = stem.length < word.length ? ptx_table_get(block->ranges, stem) : PTX_NONE;
    if (range == PTX_NONE)
        return PTX_NONE;
    struct ptx_name member = body->names.items[range];
    if (member.token > token || strtoll(ptx_end(stem), NULL, 10) >= member.declared.range)
        return PTX_NONE;
    body->has_two_spellings |= *ptx_end(stem) == '0' && word.length > stem.length + 1;
    member.declared.name = word;
    return add_name(body, &block->names, word, member);
}

/* A label holds for all of its block, and any other name from its declaration on. */
static int resolve(struct ptx_body *body, const struct ptx_module *module, int scope, int token) {
    struct ptx_token word = ptx_token_at(body, token);
    for (; scope != PTX_NONE; scope = body->blocks.items[scope].parent) {
        struct ptx_block *block = &body->blocks.items[scope];
        int found = ptx_table_get(block->names, word);
        if (found == PTX_NONE)
            found = find_in_range(body, block, token);
        if (found != PTX_NONE &&
            (!body->names.items[found].declared.space || body->names.items[found].token <= token))
            return found;
    }
    int found = ptx_table_get(body->outside, word);
    if (found != PTX_NONE)
        return found;
    struct ptx_name name = {.declared.name = word,
                            .token = PTX_NONE,
                            .block = PTX_NONE,
                            .item = ptx_module_find(module, word)};
    return add_name(body, &body->outside, word, name);
}

static void resolve_all(struct ptx_body *body, const struct ptx_module *module) {
    FOR_EACH (statement, body->statements)
        for (int i = statement->span.first; i < statement->span.end; i++) {
            struct ptx_use *use = &body->tokens.items[i];
            if (use->token.kind == PTX_WORD && use->name == PTX_NONE &&
                statement->kind != PTX_LOCATION &&
                (statement->kind != PTX_INSTRUCTION || i != statement->opcode))
                use->name = resolve(body, module, statement->block, i);
        }
}

struct ptx_body *ptx_body_read(const struct ptx_module *module, const struct ptx_item *item,
                               struct reason *why) {
    struct ptx_body *body = memory_need(calloc(1, sizeof *body));
    struct reader reader = {.body = body, .at = item->body};
    const char *start = item->start;
    body->item = item;
    memory_check(ARRAY_PUSH(body->blocks, (struct ptx_block){.parent = PTX_NONE}));
    bool is_read = read_parameters(&reader, item->results, &body->result_count) &&
                   read_parameters(&reader, item->parameters, &body->parameter_count);
    while (is_read && (reader.depth || !body->statements.count) && reader.at < item->end) {
        start = reader.at;
        is_read = read_statement(&reader);
    }
    is_read = is_read && !reader.depth && reader.at == item->end;
    if (is_read)
        resolve_all(body, module);
    if (!is_read || body->has_two_spellings) {
        ptx_module_fail_at(module, ptx_peek(start).start, why);
        ptx_body_free(body);
        return NULL;
    }
    return body;
}

void ptx_body_free(struct ptx_body *body) {
    if (!body)
        return;
    FOR_EACH (block, body->blocks) {
        ptx_table_free(block->names);
        ptx_table_free(block->ranges);
    }
    ptx_table_free(body->outside);
    free(body->tokens.items);
    free(body->statements.items);
    free(body->names.items);
    free(body->blocks.items);
    free(body);
}
