/* A call stands in a block of its own, which declares a .param variable for each argument and
 * result. The callee's body takes the call's place, with those variables for its parameters. They
 * become registers, or else .local, since ptxas dies on a .param without a call. */
#include "tools/ptx/ptx_inline.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/common/memory.h"
#include "tools/ptx/ptx_parameters.h"
#include "tools/ptx/ptx_reach.h"
#include "tools/ptx/ptx_writer.h"

/* ptxas needs minutes for a kernel of that many statements. */
enum { MOST_ADDED_STATEMENTS = 200000, MOST_DEPTH = 32 };

struct plan {
    enum { UNSEEN, BEING_PLANNED, PLANNED } state;
    const char *refusal; /* Why calls to the function stay calls, or NULL. */
    size_t added_statements;
    const struct ptx_body **pasted_in_block; /* The callee, for the block of a call that goes. */
    bool
        *in_memory; /* By name: a .param variable that it or its callee cannot keep in registers. */
};

struct inliner {
    struct ptx_reach reach;
    struct plan *plans;            /* By position in the module. */
    struct plan *path[MOST_DEPTH]; /* The functions being planned, from the kernel down. */
    const char *refusal;           /* That of the last call in the kernel that stays. */
    int copies;
    FILE *out;
};

/* One copy of a function's body. Its own names carry its number, so that none hides another. */
struct copy {
    const struct ptx_body *body;
    const struct plan *plan;
    int number, depth;
    const struct copy *caller;
    const int *actuals; /* The caller's names for the results and the parameters. */
    struct ptx_writer writer;
};

static struct plan *plan_of(const struct inliner *inliner, const struct ptx_body *body) {
    return &inliner->plans[ptx_module_position(&inliner->reach.module, body->item)];
}

static int formal_count(const struct ptx_body *body) {
    return body->result_count + body->parameter_count;
}

static const char *refusal_of_body(const struct ptx_body *body) {
    if (ptx_item_is_toolkits(body->item))
        return "it calls only slow paths of the math library";
    FOR_EACH (name, body->names) {
        if (name < body->names.items + formal_count(body) &&
            (name->declared.space != PTX_PARAMETER || name->declared.range))
            return "its callee takes parameters in registers";
        if (name->declared.space >= PTX_SHARED)
            return "its callee declares a variable that all calls share";
    }
    FOR_EACH (statement, body->statements) {
        if (ptx_has_opcode(body, statement, "alloca stacksave stackrestore"))
            return "its callee uses alloca";
        int space = ptx_space_token(body, statement);
        if (space != PTX_NONE && ptx_space_of(ptx_token_at(body, space)) == PTX_PARAMETER &&
            (!ptx_has_opcode(body, statement, "ld st") ||
             ptx_is(ptx_token_at(body, space), ".param::entry")))
            return "its callee addresses the kernel's parameters";
    }
    return NULL;
}

/* The names of the call's results and then its arguments, which the caller frees. NULL unless each
 * is a variable of its own that lives for this call alone, as the callee may write to it. */
static int *read_actuals(const struct ptx_body *body, const struct ptx_statement *statement,
                         struct ptx_call call, const struct ptx_body *callee) {
    const struct ptx_block *block = &body->blocks.items[statement->block];
    int *actuals = memory_need(calloc((size_t)formal_count(callee) + 1, sizeof *actuals));
    struct ptx_table *seen = NULL;
    bool is_plain = block->calls == 1 && !block->labels && !block->children;
    for (int i = 0; is_plain && i < formal_count(callee); i++) {
        struct ptx_span *list = i < callee->result_count ? &call.results : &call.arguments;
        actuals[i] = ptx_lone_name(body, ptx_take_operand(body, list));
        const struct ptx_name *name =
            actuals[i] == PTX_NONE ? NULL : &body->names.items[actuals[i]];
        is_plain = name && name->block == statement->block && !name->declared.range &&
                   name->declared.space == PTX_PARAMETER &&
                   name->declared.size_bytes >= callee->names.items[i].declared.size_bytes &&
                   name->declared.alignment >= callee->names.items[i].declared.alignment &&
                   ptx_table_get(seen, name->declared.name) == PTX_NONE;
        if (is_plain)
            ptx_table_set(&seen, name->declared.name, i);
    }
    ptx_table_free(seen);
    if (is_plain && !ptx_span_length(call.results) && !ptx_span_length(call.arguments))
        return actuals;
    free(actuals);
    return NULL;
}

/* Its statements. Very long ones count as several, so that the limit bounds the text too. */
static size_t weight_of(const struct ptx_body *body) {
    return body->statements.count + (size_t)(body->item->end - body->item->body) / 1024;
}

static void plan_function(struct inliner *inliner, const struct ptx_body *body, int depth);

/* Returns why the call stays, or NULL. */
static const char *plan_call(struct inliner *inliner, const struct ptx_body *body,
                             const struct ptx_statement *statement, struct ptx_call call,
                             int depth) {
    if (!ptx_defined_callee(&call))
        return call.target && call.target->item ? "its callee is in another module"
                                                : "it calls through a pointer";
    const struct ptx_body *callee = ptx_reach_body(&inliner->reach, ptx_defined_callee(&call));
    struct plan *plan = plan_of(inliner, callee);
    if (plan->state == UNSEEN && depth + 1 == MOST_DEPTH)
        return "its calls nest too deeply";
    if (plan->state == UNSEEN)
        plan_function(inliner, callee, depth + 1);
    for (int i = depth; plan->state == BEING_PLANNED && i > 0; i--) {
        inliner->path[i]->refusal = "its callee is recursive";
        if (inliner->path[i] == plan)
            break;
    }
    if (plan->refusal)
        return plan->refusal;
    int *actuals = read_actuals(body, statement, call, callee);
    if (!actuals)
        return "its call does not have the form that compilers give it";
    struct plan *own = inliner->path[depth];
    for (int i = 0; i < formal_count(callee); i++)
        own->in_memory[actuals[i]] |= plan->in_memory[i];
    free(actuals);
    own->pasted_in_block[statement->block] = callee;
    if (own->added_statements <= MOST_ADDED_STATEMENTS)
        own->added_statements += weight_of(callee) + plan->added_statements;
    return NULL;
}

static void plan_function(struct inliner *inliner, const struct ptx_body *body, int depth) {
    struct plan *plan = inliner->path[depth] = plan_of(inliner, body);
    plan->state = BEING_PLANNED;
    plan->refusal = depth ? refusal_of_body(body) : NULL;
    plan->in_memory = ptx_parameters_in_memory(body);
    plan->pasted_in_block = memory_need(calloc(body->blocks.count, sizeof(struct ptx_body *)));
    FOR_EACH (statement, body->statements) {
        struct ptx_call call;
        if (plan->refusal || !ptx_read_call(body, statement, &call))
            continue;
        const char *refusal = plan_call(inliner, body, statement, call, depth);
        if (refusal && !depth)
            inliner->refusal = refusal;
    }
    plan->state = PLANNED;
}

static bool is_pasted(const struct copy *copy, int block) {
    return copy->depth < MOST_DEPTH && block != PTX_NONE && copy->plan->pasted_in_block[block];
}

/* No two copies of a function run at once, so all share one frame, declared by the kernel. */
static bool is_frame(const struct ptx_body *body, const struct ptx_name *name) {
    return name->declared.space == PTX_LOCAL && name->declared.element_bytes == 1 &&
           name->is_alone && body->item->kind == PTX_FUNCTION;
}

static void write_frame_name(FILE *out, const struct inliner *inliner, const struct ptx_body *body,
                             int name) {
    fprintf(out, "$frame%d_%d", ptx_module_position(&inliner->reach.module, body->item), name);
}

static void declare_frames(const struct inliner *inliner) {
    for (size_t i = 0; i < inliner->reach.module.items.count; i++) {
        const struct ptx_body *body = inliner->reach.bodies[i];
        if (inliner->plans[i].state != PLANNED || inliner->plans[i].refusal)
            continue;
        FOR_EACH (name, body->names) {
            if (!is_frame(body, name))
                continue;
            fprintf(inliner->out, "\n.local .align %" PRId64 " .b8 ", name->declared.alignment);
            write_frame_name(inliner->out, inliner, body, (int)(name - body->names.items));
            fprintf(inliner->out, "[%" PRId64 "];", name->declared.size_bytes);
        }
    }
}

/* Of the kernel's own names, its parameters and labels stay: sections of line information, as
 * Triton writes them, refer to labels. */
static bool keeps_its_name(const struct ptx_name *name) {
    return name->block != PTX_NONE && (name->token == PTX_NONE || !name->declared.space);
}

static void write_name(FILE *out, const struct inliner *inliner, const struct copy *copy,
                       int position) {
    const struct ptx_name *name = &copy->body->names.items[position];
    struct ptx_token word = name->declared.name;
    bool has_percent = *word.start == '%';
    if (copy->caller && position < formal_count(copy->body))
        write_name(out, inliner, copy->caller, copy->actuals[position]);
    else if (name->token == PTX_NONE || (!copy->caller && keeps_its_name(name)))
        fprintf(out, "%.*s", PTX_TEXT(word));
    else if (is_frame(copy->body, name))
        write_frame_name(out, inliner, copy->body, position);
    else
        fprintf(out, "%c$%d$%.*s", has_percent ? '%' : '$', copy->number, word.length - has_percent,
                word.start + has_percent);
}

/* Whether the ".param" in this statement is about a variable that has become .local. */
static bool is_now_local(const struct copy *copy, const struct ptx_statement *statement) {
    const struct ptx_body *body = copy->body;
    if (statement->kind == PTX_DECLARATION)
        return is_pasted(copy, statement->block);
    for (int i = statement->operands; statement->kind == PTX_INSTRUCTION && i < statement->span.end;
         i++) {
        const struct ptx_name *name = ptx_name_at(body, i);
        if (name && name->declared.space == PTX_PARAMETER && name->token != PTX_NONE)
            return is_pasted(copy, name->block);
    }
    return statement->kind == PTX_INSTRUCTION && copy->caller; /* One of the function's own. */
}

static void write_tokens(const struct inliner *inliner, struct copy *copy,
                         const struct ptx_statement *statement, int end) {
    const struct ptx_body *body = copy->body;
    bool changes_space = is_now_local(copy, statement);
    for (int i = statement->span.first; i < end; i++) {
        const struct ptx_use *use = &body->tokens.items[i];
        if (use->name != PTX_NONE) {
            ptx_cut_token(&copy->writer, use->token);
            write_name(inliner->out, inliner, copy, use->name);
        } else if (changes_space && ptx_space_of(use->token) == PTX_PARAMETER) {
            fputs(".local", ptx_cut_token(&copy->writer, use->token));
        }
    }
}

/* Those tokens as write_tokens would write them, and then `ending`. The caller frees it. */
static char *text_of(const struct inliner *inliner, const struct copy *copy, struct ptx_span span,
                     const char *ending) {
    struct ptx_writer writer;
    ptx_writer_open(&writer, NULL);
    for (int i = span.first; i < span.end; i++) {
        const struct ptx_use *use = &copy->body->tokens.items[i];
        if (use->name == PTX_NONE)
            fprintf(writer.out, "%.*s", PTX_TEXT(use->token));
        else
            write_name(writer.out, inliner, copy, use->name);
    }
    fputs(ending, writer.out);
    return ptx_writer_close(&writer);
}

static bool is_in_registers(const struct copy *copy, int position) {
    const struct ptx_name *name = &copy->body->names.items[position];
    if (copy->caller && position < formal_count(copy->body))
        return is_in_registers(copy->caller, copy->actuals[position]);
    return name->declared.space == PTX_PARAMETER && is_pasted(copy, name->block) &&
           !copy->plan->in_memory[position];
}

static void cut_statement(struct copy *copy, const struct ptx_statement *statement) {
    ptx_cut(&copy->writer, ptx_token_at(copy->body, statement->span.first).start,
            ptx_end(ptx_token_at(copy->body, statement->span.end - 1)));
}

static void write_register_access(const struct inliner *inliner, struct copy *copy,
                                  const struct ptx_statement *statement, struct ptx_access access) {
    struct ptx_span guard_span = {statement->span.first, statement->opcode};
    char *guard = text_of(inliner, copy, guard_span, ptx_span_length(guard_span) ? " " : "");
    char *stem = text_of(inliner, copy, (struct ptx_span){access.base, access.base + 1}, "");
    cut_statement(copy, statement);
    for (; ptx_span_length(access.values); access.offset += ptx_type_bytes(access.type)) {
        struct ptx_span span = ptx_take_operand(copy->body, &access.values);
        int name = ptx_lone_name(copy->body, span);
        char *value = text_of(inliner, copy, span, "");
        ptx_parameters_access(inliner->out, stem, &access, guard, value,
                              name == PTX_NONE ? 0
                                               : copy->body->names.items[name].declared.size_bytes);
        free(value);
    }
    free(stem);
    free(guard);
}

static void write_declaration(const struct inliner *inliner, struct copy *copy,
                              const struct ptx_statement *statement) {
    int token = statement->span.first;
    while (copy->body->tokens.items[token].name == PTX_NONE)
        token++;
    int position = copy->body->tokens.items[token].name;
    const struct ptx_name *name = &copy->body->names.items[position];
    if (is_frame(copy->body, name)) {
        cut_statement(copy, statement);
    } else if (is_in_registers(copy, position)) {
        char *stem = text_of(inliner, copy, (struct ptx_span){token, token + 1}, "");
        cut_statement(copy, statement);
        ptx_parameters_declare(inliner->out, stem, name->declared.size_bytes);
        free(stem);
    } else {
        write_tokens(inliner, copy, statement, statement->span.end);
    }
}

static void write_body(struct inliner *inliner, struct copy *copy);

static void paste(struct inliner *inliner, struct copy *caller,
                  const struct ptx_statement *statement, struct ptx_call call) {
    const struct ptx_body *body = caller->body;
    const struct ptx_body *callee = caller->plan->pasted_in_block[statement->block];
    int *actuals = memory_need(read_actuals(body, statement, call, callee)); /* As planned. */
    struct copy copy = {callee,
                        plan_of(inliner, callee),
                        ++inliner->copies,
                        caller->depth + 1,
                        caller,
                        actuals,
                        {.out = inliner->out, .copied = callee->item->body}};
    write_tokens(inliner, caller, statement, statement->opcode);
    ptx_cut(&caller->writer, ptx_token_at(body, statement->opcode).start,
            ptx_end(ptx_token_at(body, statement->span.end - 1)));
    if (statement->opcode != statement->span.first) /* Its guard has been written. */
        fprintf(inliner->out, "bra $enter%d;\nbra $return%d;\n$enter%d:\n", copy.number,
                copy.number, copy.number);
    write_body(inliner, &copy);
    fprintf(inliner->out, "\n$return%d:", copy.number);
    free(actuals);
}

static void write_body(struct inliner *inliner, struct copy *copy) {
    const struct ptx_body *body = copy->body;
    FOR_EACH (statement, body->statements) {
        struct ptx_call call;
        struct ptx_access access;
        if (is_pasted(copy, statement->block) && ptx_read_call(body, statement, &call)) {
            paste(inliner, copy, statement, call);
        } else if (statement->kind == PTX_DECLARATION) {
            write_declaration(inliner, copy, statement);
        } else if (ptx_read_access(body, statement, &access) &&
                   is_in_registers(copy, body->tokens.items[access.base].name)) {
            write_register_access(inliner, copy, statement, access);
        } else if (copy->caller && ptx_has_opcode(body, statement, "ret")) {
            write_tokens(inliner, copy, statement, statement->opcode);
            fputs("bra", ptx_cut_token(&copy->writer, ptx_token_at(body, statement->opcode)));
            ptx_copy(&copy->writer, ptx_token_at(body, statement->span.end - 1).start);
            fprintf(inliner->out, " $return%d", copy->number);
        } else {
            write_tokens(inliner, copy, statement, statement->span.end);
        }
    }
    ptx_copy(&copy->writer, body->item->end);
}

/* A name that the kernel keeps may hide what a callee means by it. */
static bool hides_a_name(const struct ptx_reach *reach) {
    FOR_EACH (name, reach->kernel->names) {
        const struct ptx_item *item =
            keeps_its_name(name) ? ptx_module_find(&reach->module, name->declared.name) : NULL;
        if (item && reach->is_reached[ptx_module_position(&reach->module, item)])
            return true;
    }
    return false;
}

static bool plan_kernel(struct inliner *inliner, struct reason *why) {
    if (inliner->reach.module.is_debug)
        return fail(why, "it is built with -G");
    if (hides_a_name(&inliner->reach))
        return fail(why, "a parameter or label has the name of something that a callee uses");
    inliner->plans = memory_need(calloc(inliner->reach.module.items.count, sizeof(struct plan)));
    plan_function(inliner, inliner->reach.kernel, 0);
    size_t added = plan_of(inliner, inliner->reach.kernel)->added_statements;
    if (added > MOST_ADDED_STATEMENTS)
        return fail(why, "pasting its callees would add over %d statements", MOST_ADDED_STATEMENTS);
    return added || fail(why, "%s", inliner->refusal ? inliner->refusal : "it has no calls");
}

static void write_kernel(struct inliner *inliner, char **text) {
    const struct ptx_body *kernel = inliner->reach.kernel;
    struct copy copy = {.body = kernel, .plan = plan_of(inliner, kernel)};
    ptx_writer_open(&copy.writer, *text);
    inliner->out = copy.writer.out;
    ptx_copy(&copy.writer, kernel->item->body + 1);
    declare_frames(inliner);
    write_body(inliner, &copy);
    ptx_writer_replace(&copy.writer, text);
}

bool ptx_inline(char **text, const char *symbol, struct reason *why) {
    struct inliner inliner = {0};
    bool is_planned =
        ptx_reach_read(&inliner.reach, *text, symbol, why) && plan_kernel(&inliner, why);
    if (is_planned)
        write_kernel(&inliner, text);
    for (size_t i = 0; inliner.plans && i < inliner.reach.module.items.count; i++) {
        free(inliner.plans[i].pasted_in_block);
        free(inliner.plans[i].in_memory);
    }
    free(inliner.plans);
    ptx_reach_free(&inliner.reach);
    return is_planned;
}
