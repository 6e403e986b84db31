#include "tools/ptx/ptx_parameters.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tools/common/memory.h"

enum { MOST_BYTES = 1024, WORD_BYTES = 4 };

static bool is_plain_value(const struct ptx_body *body, const struct ptx_access *access,
                           struct ptx_span value) {
    const struct ptx_name *name = ptx_name_at(body, value.first);
    if (!name) /* A number, perhaps after a minus. */
        return access->is_store && ptx_span_length(value) <= 2 &&
               ptx_token_at(body, value.end - 1).kind == PTX_NUMBER;
    int64_t bytes = name->declared.size_bytes;
    return ptx_span_length(value) == 1 && name->declared.space == PTX_REGISTER &&
           bytes >= ptx_type_bytes(access->type) && (bytes == 2 || bytes == 4 || bytes == 8);
}

/* The token of the variable that the statement accesses in a plain way, or PTX_NONE. */
static int plain_base(const struct ptx_body *body, const struct ptx_statement *statement) {
    struct ptx_access access;
    if (!ptx_read_access(body, statement, &access) || access.space != PTX_PARAMETER)
        return PTX_NONE;
    int64_t bytes = ptx_type_bytes(access.type);
    bool is_plain = bytes <= 8 && access.offset >= 0 && access.offset % bytes == 0 &&
                    access.offset + bytes * access.length <=
                        ptx_name_at(body, access.base)->declared.size_bytes;
    while (is_plain && ptx_span_length(access.values))
        is_plain = is_plain_value(body, &access, ptx_take_operand(body, &access.values));
    return is_plain ? access.base : PTX_NONE;
}

bool *ptx_parameters_in_memory(const struct ptx_body *body) {
    bool *in_memory = memory_need(calloc(body->names.count + 1, sizeof *in_memory));
    FOR_EACH (statement, body->statements) {
        int base = plain_base(body, statement);
        bool is_call = ptx_has_opcode(body, statement, "call");
        for (int i = statement->span.first; i < statement->span.end; i++) {
            const struct ptx_name *name = ptx_name_at(body, i);
            if (!name || name->declared.space != PTX_PARAMETER)
                continue;
            bool is_plain = i == base || (is_call && name->block == statement->block) ||
                            (i == name->token && name->is_alone);
            in_memory[body->tokens.items[i].name] |=
                !is_plain || name->declared.size_bytes > MOST_BYTES;
        }
    }
    return in_memory;
}

/* They start as zero, so that a store to a part of one does not keep it live around a loop. */
void ptx_parameters_declare(FILE *out, const char *stem, int64_t size_bytes) {
    fprintf(out, ".reg .b32 %s$part; .reg .b64 %s$pair;", stem, stem);
    for (int64_t word = 0; word * WORD_BYTES < size_bytes; word++)
        fprintf(out, "\n.reg .b32 %s$%" PRId64 "w; mov.b32 %s$%" PRId64 "w, 0;", stem, word, stem,
                word);
}

/* One access, with the word that it starts in. */
struct move {
    FILE *out;
    const char *stem, *guard, *value;
    struct ptx_token type;
    int64_t value_bytes;
    int word, first_bit, bits;
};

static void write_load(const struct move *move) {
    const char *stem = move->stem;
    char sign = move->type.start[1] == 's' ? 's' : 'u';
    if (move->bits == 64) {
        fprintf(move->out, "%smov.b64 %s, {%s$%dw, %s$%dw};\n", move->guard, move->value, stem,
                move->word, stem, move->word + 1);
        return;
    }
    if (move->bits == 32)
        fprintf(move->out, "mov.b32 %s$part, %s$%dw;\n", stem, stem, move->word);
    else
        fprintf(move->out, "bfe.%c32 %s$part, %s$%dw, %d, %d;\n", sign, stem, stem, move->word,
                move->first_bit, move->bits);
    if (move->value_bytes == WORD_BYTES)
        fprintf(move->out, "%smov.b32 %s, %s$part;\n", move->guard, move->value, stem);
    else
        fprintf(move->out, "%scvt.%c%d.%c32 %s, %s$part;\n", move->guard, sign,
                (int)move->value_bytes * 8, sign, move->value, stem);
}

static void write_store(const struct move *move) {
    const char *stem = move->stem;
    if (move->bits == 64) {
        fprintf(move->out, "mov%.*s %s$pair, %s;\n%smov.b64 {%s$%dw, %s$%dw}, %s$pair;\n",
                PTX_TEXT(move->type), stem, move->value, move->guard, stem, move->word, stem,
                move->word + 1, stem);
        return;
    }
    if (move->value_bytes && move->value_bytes != WORD_BYTES)
        fprintf(move->out, "cvt.u32.u%d", (int)move->value_bytes * 8);
    else
        fputs(ptx_is(move->type, ".f32") ? "mov.f32" : "mov.b32", move->out);
    fprintf(move->out, " %s$part, %s;\n%s", stem, move->value, move->guard);
    if (move->bits == 32)
        fprintf(move->out, "mov.b32 %s$%dw, %s$part;\n", stem, move->word, stem);
    else
        fprintf(move->out, "bfi.b32 %s$%dw, %s$part, %s$%dw, %d, %d;\n", stem, move->word, stem,
                stem, move->word, move->first_bit, move->bits);
}

void ptx_parameters_access(FILE *out, const char *stem, const struct ptx_access *access,
                           const char *guard, const char *value, int64_t value_bytes) {
    struct move move = {.out = out,
                        .stem = stem,
                        .guard = guard,
                        .value = value,
                        .type = access->type,
                        .value_bytes = value_bytes,
                        .word = (int)(access->offset / WORD_BYTES),
                        .first_bit = (int)(access->offset % WORD_BYTES) * 8,
                        .bits = ptx_type_bytes(access->type) * 8};
    if (access->is_store)
        write_store(&move);
    else
        write_load(&move);
}
