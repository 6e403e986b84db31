#include "tools/ptx/ptx_instruction.h"

bool ptx_has_opcode(const struct ptx_body *body, const struct ptx_statement *statement,
                    const char *opcodes) {
    return statement->kind == PTX_INSTRUCTION &&
           ptx_is_one_of(ptx_token_at(body, statement->opcode), opcodes);
}

int ptx_space_token(const struct ptx_body *body, const struct ptx_statement *instruction) {
    for (int i = instruction->opcode + 1; i < instruction->operands; i++)
        if (ptx_space_of(ptx_token_at(body, i)))
            return i;
    return PTX_NONE;
}

enum ptx_space ptx_accessed_space(const struct ptx_body *body,
                                  const struct ptx_statement *instruction) {
    int token = ptx_space_token(body, instruction);
    return token == PTX_NONE ? PTX_NO_SPACE : ptx_space_of(ptx_token_at(body, token));
}

struct ptx_span ptx_take_operand(const struct ptx_body *body, struct ptx_span *list) {
    struct ptx_span operand = {list->first, list->first};
    for (int depth = 0; operand.end < list->end; operand.end++) {
        struct ptx_token token = ptx_token_at(body, operand.end);
        if (token.kind != PTX_MARK)
            continue;
        if (!depth && ptx_is(token, ","))
            break;
        depth += ptx_is_one_of(token, "{ [ (") - ptx_is_one_of(token, "} ] )");
    }
    list->first = operand.end < list->end ? operand.end + 1 : list->end;
    return operand;
}

bool ptx_is_enclosed(const struct ptx_body *body, struct ptx_span operand, const char *bracket,
                     struct ptx_span *inside) {
    if (ptx_span_length(operand) < 2 || !ptx_is(ptx_token_at(body, operand.first), bracket))
        return false;
    *inside = (struct ptx_span){operand.first + 1, operand.end - 1};
    return true;
}

int ptx_lone_name(const struct ptx_body *body, struct ptx_span operand) {
    return ptx_span_length(operand) == 1 ? body->tokens.items[operand.first].name : PTX_NONE;
}

bool ptx_lone_integer(const struct ptx_body *body, struct ptx_span operand, int64_t *value) {
    bool is_negative =
        ptx_span_length(operand) == 2 && ptx_is(ptx_token_at(body, operand.first), "-");
    if (ptx_span_length(operand) != 1 + is_negative ||
        !ptx_integer(ptx_token_at(body, operand.end - 1), value))
        return false;
    *value = is_negative ? -*value : *value;
    return true;
}

bool ptx_read_call(const struct ptx_body *body, const struct ptx_statement *statement,
                   struct ptx_call *call) {
    if (!ptx_has_opcode(body, statement, "call"))
        return false;
    *call = (struct ptx_call){0};
    struct ptx_span list = ptx_operands(statement);
    struct ptx_span operand = ptx_take_operand(body, &list);
    if (ptx_is_enclosed(body, operand, "(", &call->results))
        operand = ptx_take_operand(body, &list);
    if (ptx_span_length(operand) == 1)
        call->target = ptx_name_at(body, operand.first);
    ptx_is_enclosed(body, ptx_take_operand(body, &list), "(", &call->arguments);
    return true;
}

const struct ptx_item *ptx_defined_callee(const struct ptx_call *call) {
    const struct ptx_item *item = call->target ? call->target->item : NULL;
    return item && item->kind == PTX_FUNCTION && item->body ? item : NULL;
}

static bool read_modifiers(const struct ptx_body *body, const struct ptx_statement *statement,
                           struct ptx_access *access) {
    for (int i = statement->opcode + 1; i < statement->operands; i++) {
        struct ptx_token token = ptx_token_at(body, i);
        if (ptx_type_bytes(token))
            access->type = token;
        else if (ptx_vector_length(token))
            access->length = ptx_vector_length(token);
        else if (ptx_is(token, ".volatile"))
            access->is_volatile = true;
        else if (ptx_space_of(token))
            access->space = ptx_space_of(token);
        else if (!ptx_is_one_of(token, ".weak .ca .cg .cs .lu .cv .wb .wt"))
            return false;
    }
    return access->type.length != 0;
}

static bool has_values(const struct ptx_body *body, struct ptx_span list, int count) {
    for (int i = 0; i < count; i++)
        if (!ptx_span_length(ptx_take_operand(body, &list)))
            return false;
    return !ptx_span_length(list);
}

bool ptx_read_access(const struct ptx_body *body, const struct ptx_statement *statement,
                     struct ptx_access *access) {
    if (!ptx_has_opcode(body, statement, "ld st"))
        return false;
    struct ptx_span list = ptx_operands(statement);
    struct ptx_span operands[2];
    struct ptx_span address;
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        operands[i] = ptx_take_operand(body, &list);
    *access = (struct ptx_access){.is_store = ptx_has_opcode(body, statement, "st"), .length = 1};
    access->values = operands[access->is_store];
    if (!ptx_is_enclosed(body, operands[!access->is_store], "[", &address) ||
        !ptx_name_at(body, address.first) || ptx_span_length(list) ||
        !read_modifiers(body, statement, access))
        return false;
    access->base = address.first++;
    if (ptx_span_length(address) > 1 && ptx_is(ptx_token_at(body, address.first), "+"))
        address.first++;
    ptx_is_enclosed(body, access->values, "{", &access->values);
    return (!ptx_span_length(address) || ptx_lone_integer(body, address, &access->offset)) &&
           has_values(body, access->values, access->length);
}
