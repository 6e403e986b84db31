/* Each thread's slice is an odd number of words long, so that a warp's accesses to one index fall
 * in different banks. A slice is therefore aligned to a word only, and wider accesses are split. */
#include "tools/ptx/ptx_array_shared.h"

#include <inttypes.h>

#include "tools/ptx/ptx_frame.h"
#include "tools/ptx/ptx_reach.h"
#include "tools/ptx/ptx_writer.h"

enum { SLICES_ALIGNMENT = 16 };

struct move {
    struct ptx_reach reach;
    struct ptx_frame frame;
    int threads;
    int64_t slice_bytes;
    struct ptx_writer writer;
};

static int64_t round_up(int64_t bytes, int64_t unit) {
    return (bytes + unit - 1) / unit * unit;
}

/* Sums stop growing far above any GPU's shared memory, so that they cannot overflow. */
static int64_t add_bytes(int64_t sum, int64_t bytes) {
    const int64_t most = INT64_C(1) << 50;
    return sum + bytes < most ? sum + bytes : most;
}

static int64_t add_if_shared(int64_t sum, const struct ptx_declaration *declared) {
    if (declared->space != PTX_SHARED)
        return sum;
    return add_bytes(round_up(sum, declared->alignment), declared->size_bytes);
}

/* ptxas may order the variables in another way, and has the last word on whether they fit. */
static int64_t own_shared_bytes(const struct ptx_reach *reach) {
    int64_t sum = 0;
    for (size_t i = 0; i < reach->module.items.count; i++) {
        if (reach->is_reached[i])
            sum = add_if_shared(sum, &reach->module.items.items[i].declared);
        if (reach->bodies[i])
            FOR_EACH (name, reach->bodies[i]->names)
                sum = add_if_shared(sum, &name->declared);
    }
    return round_up(sum, SLICES_ALIGNMENT);
}

static bool reads_shared_size(const struct ptx_reach *reach) {
    for (size_t i = 0; i < reach->module.items.count; i++)
        if (reach->bodies[i])
            FOR_EACH (name, reach->bodies[i]->names)
                if (ptx_is_one_of(name->declared.name, "%total_smem_size %aggr_smem_size"))
                    return true;
    return false;
}

static int64_t bytes_in_slice(const struct move *move, const struct ptx_name *name) {
    if (name->declared.space != PTX_LOCAL)
        return 0;
    return round_up(name->declared.size_bytes, move->frame.word_bytes);
}

static bool plan_slices(struct move *move, int block_threads, int most_shared_bytes,
                        struct reason *why) {
    const struct ptx_body *kernel = move->reach.kernel;
    int required_threads = ptx_item_threads(kernel->item, ".reqntid");
    int most_threads = ptx_item_threads(kernel->item, ".maxntid");
    int word_bytes = move->frame.word_bytes;
    if (move->reach.module.is_debug)
        return fail(why, "it is built with -G");
    if (reads_shared_size(&move->reach))
        return fail(why, "it reads the size of its shared memory");
    if (block_threads < 1 || block_threads > PTX_MOST_THREADS)
        return fail(why, "no block has %d threads", block_threads);
    move->threads = most_threads && most_threads < block_threads ? most_threads : block_threads;
    move->threads = required_threads ? required_threads : move->threads;
    FOR_EACH (name, kernel->names)
        move->slice_bytes = add_bytes(move->slice_bytes, bytes_in_slice(move, name));
    move->slice_bytes = (move->slice_bytes / word_bytes | 1) * word_bytes;
    int64_t needed_bytes = move->slice_bytes * move->threads + own_shared_bytes(&move->reach);
    return needed_bytes <= most_shared_bytes ||
           fail(why,
                "its block of %d threads would need %" PRId64
                " bytes of shared memory, and may have %d",
                move->threads, needed_bytes, most_shared_bytes);
}

static void write_bound(struct move *move) {
    const struct ptx_item *kernel = move->reach.kernel->item;
    if (ptx_item_threads(kernel, ".reqntid"))
        return;
    for (const char *at = kernel->directives; ptx_peek(at).kind == PTX_DOTTED;) {
        struct ptx_token directive = ptx_peek(at);
        ptx_skip_directive(&at);
        if (ptx_is(directive, ".maxntid"))
            fputc(' ', ptx_cut(&move->writer, directive.start, at));
    }
    ptx_copy(&move->writer, kernel->body);
    fprintf(move->writer.out, "\n.maxntid %d\n", move->threads);
}

/* Gives each local variable a register with its address in the thread's slice. The trap stands
 * behind .maxntid, which a later change of the register limit removes. */
static void write_prologue(struct move *move) {
    const struct ptx_body *kernel = move->reach.kernel;
    FILE *out = move->writer.out;
    ptx_copy(&move->writer, kernel->item->body + 1);
    fprintf(out,
            "\n.shared .align %d .b8 $slices[%" PRId64 "];\n"
            ".reg .u32 %%$thread, %%$size, %%$index;\n"
            ".reg .u64 %%$slice;\n"
            ".reg .pred %%$overruns;\n"
            "mov.u32 %%$thread, %%tid.z;\n",
            SLICES_ALIGNMENT, move->slice_bytes * move->threads);
    for (const char *axis = "yx"; *axis; axis++)
        fprintf(out,
                "mov.u32 %%$size, %%ntid.%c;\n"
                "mov.u32 %%$index, %%tid.%c;\n"
                "mad.lo.u32 %%$thread, %%$thread, %%$size, %%$index;\n",
                *axis, *axis);
    fprintf(out,
            "setp.ge.u32 %%$overruns, %%$thread, %d;\n"
            "@%%$overruns trap;\n"
            "mov.u64 %%$slice, $slices;\n"
            "mad.wide.u32 %%$slice, %%$thread, %" PRId64 ", %%$slice;\n",
            move->threads, move->slice_bytes);
    int64_t offset = 0;
    FOR_EACH (name, kernel->names) {
        int position = (int)(name - kernel->names.items);
        if (name->declared.space == PTX_LOCAL)
            fprintf(out, ".reg .u64 %%$array%d;\nadd.u64 %%$array%d, %%$slice, %" PRId64 ";\n",
                    position, position, offset);
        offset += bytes_in_slice(move, name);
    }
}

static void write_token(const struct move *move, int token) {
    const struct ptx_use *use = &move->reach.kernel->tokens.items[token];
    const struct ptx_name *name = ptx_name_at(move->reach.kernel, token);
    if (name && name->declared.space == PTX_LOCAL)
        fprintf(move->writer.out, "%%$array%d", use->name);
    else if (ptx_space_of(use->token) == PTX_LOCAL)
        fputs(".shared", move->writer.out);
    else
        fprintf(move->writer.out, "%.*s", PTX_TEXT(use->token));
}

static void write_span(const struct move *move, struct ptx_span span) {
    for (int i = span.first; i < span.end; i++)
        write_token(move, i);
}

static void write_guard(const struct move *move, const struct ptx_statement *statement) {
    write_span(move, (struct ptx_span){statement->span.first, statement->opcode});
    if (statement->opcode != statement->span.first)
        fputc(' ', move->writer.out);
}

/* Hints for the caches are dropped. */
static void write_access(const struct move *move, const struct ptx_statement *statement,
                         const struct ptx_access *access) {
    FILE *out = move->writer.out;
    bool is_vector = access->length > 1;
    write_guard(move, statement);
    fprintf(out, "%s%s%s", access->is_store ? "st" : "ld", access->is_volatile ? ".volatile" : "",
            access->space == PTX_LOCAL ? ".shared" : "");
    if (is_vector)
        fprintf(out, ".v%d", access->length);
    fprintf(out, "%.*s ", PTX_TEXT(access->type));
    for (int operand = 0; operand < 2; operand++) {
        if (operand == access->is_store) {
            fputs(is_vector ? "{" : "", out);
            write_span(move, access->values);
            fputs(is_vector ? "}" : "", out);
        } else {
            fputc('[', out);
            write_token(move, access->base);
            fprintf(out, "+%" PRId64 "]", access->offset);
        }
        fputs(operand ? ";\n" : ", ", out);
    }
}

/* A load may overwrite the register that holds its address, so that element is loaded last. */
static void write_elements(const struct move *move, const struct ptx_statement *statement,
                           const struct ptx_access *vector) {
    const struct ptx_body *body = move->reach.kernel;
    for (int is_last = 0; is_last < 2; is_last++) {
        struct ptx_span list = vector->values;
        struct ptx_access element = *vector;
        element.length = 1;
        for (int i = 0; i < vector->length; i++, element.offset += ptx_type_bytes(vector->type)) {
            element.values = ptx_take_operand(body, &list);
            bool is_base =
                ptx_lone_name(body, element.values) == body->tokens.items[vector->base].name;
            if (is_base == is_last && !ptx_is(ptx_token_at(body, element.values.first), "_"))
                write_access(move, statement, &element);
        }
    }
}

static void cut_statement(struct move *move, const struct ptx_statement *statement) {
    const struct ptx_body *body = move->reach.kernel;
    ptx_cut(&move->writer, ptx_token_at(body, statement->span.first).start,
            ptx_end(ptx_token_at(body, statement->span.end - 1)));
}

static void write_instruction(struct move *move, const struct ptx_statement *statement) {
    const struct ptx_body *body = move->reach.kernel;
    struct ptx_access access;
    int64_t added = 0;
    if (ptx_frame_access(&move->frame, statement, &access)) {
        cut_statement(move, statement);
        if (access.length * ptx_type_bytes(access.type) <= move->frame.word_bytes)
            write_access(move, statement, &access);
        else
            write_elements(move, statement, &access);
    } else if (ptx_frame_or_adds(&move->frame, statement, &added)) {
        cut_statement(move, statement);
        write_guard(move, statement);
        fputs("add.s64 ", move->writer.out);
        write_span(move, (struct ptx_span){statement->operands, statement->operands + 3});
        fprintf(move->writer.out, ", %" PRId64 ";", added);
    } else {
        for (int i = statement->opcode; i < statement->span.end; i++) {
            ptx_cut_token(&move->writer, ptx_token_at(body, i));
            write_token(move, i);
        }
    }
}

static void write_kernel(struct move *move, char **text) {
    const struct ptx_body *body = move->reach.kernel;
    ptx_writer_open(&move->writer, *text);
    write_bound(move);
    write_prologue(move);
    FOR_EACH (statement, body->statements)
        if (statement->kind == PTX_INSTRUCTION)
            write_instruction(move, statement);
        else if (statement->kind == PTX_DECLARATION &&
                 ptx_is(ptx_token_at(body, statement->span.first), ".local"))
            cut_statement(move, statement);
    ptx_writer_replace(&move->writer, text);
}

bool ptx_array_shared(char **text, const char *symbol, int block_threads, int most_shared_bytes,
                      struct reason *why) {
    struct move move = {0};
    bool is_planned = ptx_reach_read(&move.reach, *text, symbol, why) &&
                      ptx_frame_prove(&move.frame, move.reach.kernel, why) &&
                      plan_slices(&move, block_threads, most_shared_bytes, why);
    if (is_planned)
        write_kernel(&move, text);
    ptx_frame_free(&move.frame);
    ptx_reach_free(&move.reach);
    return is_planned;
}
