#include "tools/ptx/ptx_frame.h"

#include <stdlib.h>

#include "tools/common/memory.h"

/* An instruction that computes, with its result first. */
struct operation {
    struct ptx_span operands[4];
    int names[4];
    bool is_whole; /* Has no further operands. */
};

static struct operation read_operation(const struct ptx_body *body,
                                       const struct ptx_statement *statement) {
    struct operation operation;
    struct ptx_span list = ptx_operands(statement);
    for (size_t i = 0; i < COUNT_OF(operation.names); i++) {
        operation.operands[i] = ptx_take_operand(body, &list);
        operation.names[i] = ptx_lone_name(body, operation.operands[i]);
    }
    operation.is_whole = !ptx_span_length(list);
    return operation;
}

static bool is_address(const struct ptx_frame *frame, int name) {
    return ptx_flow_is_marked(&frame->addresses, name);
}

static int count_addresses(const struct ptx_frame *frame, struct ptx_span span) {
    int count = 0;
    for (int i = span.first; i < span.end; i++)
        count += is_address(frame, frame->body->tokens.items[i].name);
    return count;
}

/* Whether all of an instruction's modifiers are among `modifiers`. */
static bool has_only(const struct ptx_body *body, const struct ptx_statement *statement,
                     const char *modifiers) {
    for (int i = statement->opcode + 1; i < statement->operands; i++)
        if (!ptx_is_one_of(ptx_token_at(body, i), modifiers))
            return false;
    return true;
}

/* The instructions whose result moves with an address, and a bit for each operand that may be it.
 */
static const struct offsetting {
    const char *opcode, *modifiers;
    unsigned operands;
} offsettings[] = {
    {"mov", ".u64 .s64 .b64", 1 << 1},
    {"cvta", ".to .local .u64", 1 << 1},
    {"add", ".u64 .s64", 1 << 1 | 1 << 2},
    {"sub", ".u64 .s64", 1 << 1},
    {"or", ".b64", 1 << 1},
    {"mad", ".lo .u64 .s64", 1 << 3},
    {"mad", ".wide .u32 .s32", 1 << 3},
    {"selp", ".u64 .s64 .b64", 1 << 1 | 1 << 2},
};

static unsigned offset_operands(const struct ptx_body *body,
                                const struct ptx_statement *statement) {
    for (size_t i = 0; i < COUNT_OF(offsettings); i++)
        if (ptx_has_opcode(body, statement, offsettings[i].opcode) &&
            has_only(body, statement, offsettings[i].modifiers))
            return offsettings[i].operands;
    return 0;
}

static void trace_addresses(struct ptx_frame *frame) {
    const struct ptx_body *body = frame->body;
    FOR_EACH (statement, body->statements) {
        if (statement->kind != PTX_INSTRUCTION)
            continue;
        struct operation operation = read_operation(body, statement);
        unsigned sources = operation.names[0] == PTX_NONE ? 0 : offset_operands(body, statement);
        for (size_t i = 1; i < COUNT_OF(operation.names); i++)
            if (sources >> i & 1 && operation.names[i] != PTX_NONE)
                ptx_flow_connect(&frame->addresses, operation.names[i], operation.names[0]);
        struct ptx_span results = operation.operands[0];
        if (ptx_is_enclosed(body, results, "[", &results))
            continue;
        for (int i = results.first; i < results.end; i++)
            if (body->tokens.items[i].name != PTX_NONE)
                frame->places[body->tokens.items[i].name].definitions++;
    }
    for (size_t i = 0; i < body->names.count; i++)
        if (body->names.items[i].declared.space == PTX_LOCAL) {
            ptx_flow_mark(&frame->addresses, (int)i);
            frame->places[i].alignment = body->names.items[i].declared.alignment;
        }
}

bool ptx_frame_or_adds(const struct ptx_frame *frame, const struct ptx_statement *statement,
                       int64_t *added) {
    if (!ptx_has_opcode(frame->body, statement, "or"))
        return false;
    struct operation operation = read_operation(frame->body, statement);
    int64_t bits = 0;
    if (operation.names[1] == PTX_NONE ||
        !ptx_lone_integer(frame->body, operation.operands[2], &bits))
        return false;
    struct ptx_place place = frame->places[operation.names[1]];
    *added = bits & ~place.offset;
    return bits >= 0 && bits < place.alignment;
}

static void note_place(struct ptx_frame *frame, const struct ptx_statement *statement,
                       const struct operation *operation) {
    const struct ptx_body *body = frame->body;
    struct ptx_place *result = &frame->places[operation->names[0]];
    int64_t added = 0;
    if (result->definitions == 1 && operation->names[1] != PTX_NONE &&
        (ptx_has_opcode(body, statement, "mov cvta") ||
         ptx_frame_or_adds(frame, statement, &added) ||
         (ptx_has_opcode(body, statement, "add") &&
          ptx_lone_integer(body, operation->operands[2], &added)))) {
        struct ptx_place source = frame->places[operation->names[1]];
        if (!__builtin_add_overflow(source.offset, added, &result->offset))
            result->alignment = source.alignment;
    }
}

bool ptx_frame_access(const struct ptx_frame *frame, const struct ptx_statement *statement,
                      struct ptx_access *access) {
    return ptx_read_access(frame->body, statement, access) &&
           (access->space == PTX_LOCAL || access->space == PTX_NO_SPACE) &&
           is_address(frame, frame->body->tokens.items[access->base].name);
}

/* Each address among the sources must be where the result moves with it. */
static bool only_offsets(const struct ptx_frame *frame, const struct ptx_statement *statement,
                         const struct operation *operation) {
    const struct ptx_body *body = frame->body;
    unsigned allowed = offset_operands(body, statement);
    int addresses = 0;
    for (size_t i = 1; i < COUNT_OF(operation->names); i++) {
        if (!count_addresses(frame, operation->operands[i]))
            continue;
        if (!(allowed >> i & 1) || operation->names[i] == PTX_NONE)
            return false;
        addresses++;
    }
    return operation->is_whole && operation->names[0] != PTX_NONE &&
           body->names.items[operation->names[0]].declared.space == PTX_REGISTER &&
           (addresses == 1 || (addresses && ptx_has_opcode(body, statement, "selp")));
}

static bool check_access(struct ptx_frame *frame, const struct ptx_access *access,
                         struct reason *why) {
    int bytes = ptx_type_bytes(access->type);
    if (access->is_store && count_addresses(frame, access->values))
        return fail(why, "the address of its frame is stored in memory");
    if (bytes > 8)
        return fail(why, "it accesses %d bytes of its frame as one value", bytes);
    if (ptx_name_at(frame->body, access->base)->declared.space == PTX_LOCAL &&
        access->space != PTX_LOCAL)
        return fail(why, "it names a local variable in a generic access");
    frame->word_bytes = bytes > frame->word_bytes ? bytes : frame->word_bytes;
    return true;
}

static bool check_instruction(struct ptx_frame *frame, const struct ptx_statement *statement,
                              struct reason *why) {
    const struct ptx_body *body = frame->body;
    struct ptx_access access;
    if (ptx_has_opcode(body, statement, "alloca stacksave stackrestore"))
        return fail(why, "it uses alloca");
    if (ptx_frame_access(frame, statement, &access))
        return check_access(frame, &access, why);

    struct operation operation = read_operation(body, statement);
    struct ptx_span sources = ptx_operands(statement);
    enum ptx_space space = ptx_accessed_space(body, statement);
    int64_t added = 0;
    if (operation.names[0] != PTX_NONE) /* To overwrite an address does no harm. */
        sources.first++;
    if (!count_addresses(frame, sources))
        return space != PTX_LOCAL || fail(why, "a local address cannot be traced to its frame");
    if (space == PTX_PARAMETER || ptx_has_opcode(body, statement, "call"))
        return fail(why, "the address of its frame reaches a callee");
    if (ptx_has_opcode(body, statement, "st") && count_addresses(frame, operation.operands[1]))
        return fail(why, "the address of its frame is stored in memory");
    if (ptx_has_opcode(body, statement, "setp") && is_address(frame, operation.names[1]) &&
        is_address(frame, operation.names[2]))
        return true;
    if (!only_offsets(frame, statement, &operation))
        return fail(why, "the address of its frame goes into %.*s",
                    PTX_TEXT(ptx_token_at(body, statement->opcode)));
    if (ptx_has_opcode(body, statement, "or") && !ptx_frame_or_adds(frame, statement, &added))
        return fail(why, "its address arithmetic relies on the frame's alignment");
    note_place(frame, statement, &operation);
    return true;
}

bool ptx_frame_prove(struct ptx_frame *frame, const struct ptx_body *body, struct reason *why) {
    *frame = (struct ptx_frame){.body = body, .word_bytes = 4};
    frame->places = memory_need(calloc(body->names.count + 1, sizeof *frame->places));
    int64_t alignment = 0;
    FOR_EACH (name, body->names) {
        bool is_local = name->declared.space == PTX_LOCAL;
        if ((is_local && (name->declared.range || name->token == PTX_NONE)) ||
            (name->item && name->item->declared.space == PTX_LOCAL))
            return fail(why, "its local variables are not declared as compilers declare them");
        if (is_local && name->declared.alignment > alignment)
            alignment = name->declared.alignment;
    }
    if (!alignment)
        return fail(why, "it has no arrays in local memory");
    trace_addresses(frame);
    FOR_EACH (statement, body->statements)
        if (statement->kind == PTX_INSTRUCTION && !check_instruction(frame, statement, why))
            return false;
    return frame->word_bytes == 4 || alignment >= frame->word_bytes ||
           fail(why, "an access is wider than its frame's alignment");
}

void ptx_frame_free(struct ptx_frame *frame) {
    ptx_flow_free(&frame->addresses);
    free(frame->places);
}
