#include "collectors/cubin/waits/atomics.h"

#include <stdlib.h>

#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/sass/operands.h"

/* The register that an instruction copies to its result, or an empty span. */
static struct span copied(struct instruction instruction, const struct operands *operands) {
    unsigned opcode = instruction_opcode(instruction);
    if (opcode == OP_MOV || opcode == OP_MOV + OP_UNIFORM)
        return operands->reads[READ_B];
    /* IMAD.MOV is RZ * RZ + C, with no negation or carry. */
    bool is_move = opcode == OP_IMAD && instruction_bits(instruction, 24, 8) == ZERO_REGISTER &&
                   !instruction_bits(instruction, 74, 2) && !instruction_bits(instruction, 63, 1);
    return is_move ? operands->reads[READ_C] : (struct span){0};
}

/* Places with the same label hold the same value. */
enum { LABEL_FALSE = 1, LABEL_TRUE, FIRST_LABEL };

struct trial {
    struct reader *reader;
    const struct function *function;
    const struct body *loop;
    uint32_t labels[PLACE_COUNT], next_label;
};

static void forget(struct trial *trial, struct span span) {
    for (unsigned i = 0; i < span.count; i++)
        trial->labels[span.first + i] = trial->next_label++;
}

static void forget_writes(struct trial *trial, uint32_t offset, const struct operands *operands) {
    if (!operands->known || sites_call_at(&trial->function->record, offset))
        forget(trial, (struct span){0, PLACE_COUNT});
    for (int i = 0; i < WRITES; i++)
        forget(trial, operands->writes[i]);
}

static uint32_t negated_if(bool negate, uint32_t label) {
    return negate && (label == LABEL_FALSE || label == LABEL_TRUE)
               ? LABEL_FALSE + LABEL_TRUE - label
               : label;
}

/* The label of the predicate operand whose field starts at `bit`. */
static uint32_t truth(const struct trial *trial, struct instruction instruction, int bit) {
    unsigned number = instruction_bits(instruction, bit, 3);
    return negated_if(instruction_bits(instruction, bit + 3, 1),
                      number == ALWAYS ? LABEL_TRUE : trial->labels[PLACE_PREDICATES + number]);
}

static bool are_same(const struct trial *trial, const uint32_t *labels, struct span span) {
    return span.count && !memcmp(labels, &trial->labels[span.first], span.count * sizeof *labels);
}

/* What a comparison gives, or 0 if that is not certain. */
static uint32_t compare(const struct trial *trial, struct instruction instruction,
                        const struct operands *operands) {
    enum { COMBINE_AND, COMBINE_OR };
    unsigned test = instruction_bits(instruction, 76, 3);
    struct span a = operands->reads[READ_A];
    uint32_t result = 0;
    if (instruction_opcode(instruction) == OP_ISETP &&
        (test == TEST_EQUAL || test == TEST_UNEQUAL) && a.count == operands->reads[READ_B].count &&
        are_same(trial, &trial->labels[a.first], operands->reads[READ_B]))
        result = instruction_bits(instruction, 72, 1) /* .EX: the low words decide. */
                     ? truth(trial, instruction, 68)
                     : negated_if(test == TEST_UNEQUAL, LABEL_TRUE);
    unsigned combine = instruction_bits(instruction, 74, 2);
    uint32_t other = truth(trial, instruction, 87);
    uint32_t decisive = combine == COMBINE_AND ? LABEL_FALSE : LABEL_TRUE;
    if (combine > COMBINE_OR)
        return 0;
    if (result == decisive || other == decisive)
        return decisive;
    return result == other && result == negated_if(true, decisive) ? result : 0;
}

static void try_instruction(struct trial *trial, uint32_t offset, struct instruction instruction,
                            const struct operands *operands) {
    unsigned opcode = instruction_opcode(instruction);
    struct span from = copied(instruction, operands);
    struct span to = operands->writes[WRITE_RESULT];
    uint32_t labels[2] = {0};
    if (opcode == OP_ISETP || opcode == OP_FSETP || opcode == OP_DSETP) {
        labels[0] = compare(trial, instruction, operands);
        to = operands->writes[WRITE_P81];
    } else if (from.count == to.count && from.count <= COUNT_OF(labels)) {
        memcpy(labels, &trial->labels[from.first], from.count * sizeof *labels);
    }
    forget_writes(trial, offset, operands);
    if (labels[0] && !instruction_predicated(instruction))
        memcpy(&trial->labels[to.first], labels, to.count * sizeof *labels);
}

/* Forgets what may be written between a branch and the node where its ways rejoin. */
static bool skip_branches(struct trial *trial, int branch) {
    const struct body *loop = trial->loop;
    bool *skipped = calloc(loop->nodes.count, sizeof *skipped);
    bool done = skipped && body_mark_controlled(trial->reader, loop, branch, skipped);
    for (size_t i = 1; done && i < loop->nodes.count; i++) {
        const struct block *block = loop->nodes.items[i].block;
        for (uint32_t at = block->start; skipped[i] && at < block->end; at += INSTRUCTION_BYTES) {
            struct operands operands = operands_of(instruction_at(trial->function->code, at),
                                                   trial->reader->cubin->architecture);
            forget_writes(trial, at, &operands);
        }
        done = reader_spend(trial->reader, skipped[i] ? block->end - block->start : 1);
    }
    free(skipped);
    return done;
}

static bool surely_leaves(const struct trial *trial, const struct node *node) {
    struct instruction last =
        instruction_at(trial->function->code, node->block->end - INSTRUCTION_BYTES);
    bool is_plain = instruction_opcode(last) != OP_BRA || instruction_form(last) == FORM_IMMEDIATE;
    if (!node->can_leave || node->edge_count != 1 || !is_plain)
        return false;
    uint32_t first = truth(trial, last, 12);
    uint32_t second = truth(trial, last, 87);
    return body_stays_by_jumping(trial->loop, node) ? first == LABEL_FALSE || second == LABEL_FALSE
                                                    : first == LABEL_TRUE && second == LABEL_TRUE;
}

/* Goes along the blocks that every round runs. The swap fails when it is first met, and succeeds
 * the second time; the loop must end before the third. */
bool atomics_is_update(struct reader *reader, const struct function *function,
                       const struct body *loop) {
    struct trial trial = {reader, function, loop, .next_label = FIRST_LABEL};
    forget(&trial, (struct span){0, PLACE_COUNT});
    uint32_t read[4] = {0};
    int swaps = 0;
    for (int at = loop->start, rounds = 0; rounds < 3;) {
        const struct node *node = &loop->nodes.items[at];
        for (uint32_t offset = node->block->start; offset < node->block->end;
             offset += INSTRUCTION_BYTES) {
            struct instruction instruction = instruction_at(function->code, offset);
            struct operands operands = operands_of(instruction, reader->cubin->architecture);
            struct span result = operands.writes[WRITE_RESULT];
            bool is_swap = instruction_is_swap(instruction);
            if (is_swap && (++swaps > 2 || instruction_predicated(instruction) ||
                            (swaps == 2 && !are_same(&trial, read, operands.reads[READ_B]))))
                return false;
            try_instruction(&trial, offset, instruction, &operands);
            if (is_swap && swaps == 1)
                memcpy(read, &trial.labels[result.first], result.count * sizeof *read);
            else if (is_swap)
                memcpy(&trial.labels[result.first], read, result.count * sizeof *read);
        }
        if (swaps == 2 && surely_leaves(&trial, node))
            return true;
        if (!reader_spend(reader, node->block->end - node->block->start) ||
            (node->edge_count > 1 && !skip_branches(&trial, at)))
            return false;
        at = node->rejoin == BODY_END ? loop->start : node->rejoin;
        rounds += node->rejoin == BODY_END;
    }
    return false;
}

/* The search for what set a register. */
struct search {
    struct reader *reader;
    const struct function *function;
    const struct flow *flow;
};

/* The last instruction of `block` before `end` that may write `place`, or UNKNOWN. */
static int64_t last_writer(const struct search *search, const struct block *block, uint32_t end,
                           unsigned place) {
    for (uint32_t at = end; at > block->start;) {
        at -= INSTRUCTION_BYTES;
        struct operands operands = operands_of(instruction_at(search->function->code, at),
                                               search->reader->cubin->architecture);
        if (!reader_spend(search->reader, INSTRUCTION_BYTES) || !operands.known ||
            sites_call_at(&search->function->record, at) ||
            span_holds(operands.writes[WRITE_RESULT], place) ||
            span_holds(operands.writes[WRITE_MORE], place))
            return at;
    }
    return UNKNOWN;
}

/* The one instruction whose result `place` holds at `offset`, or UNKNOWN. */
static int64_t only_writer(const struct search *search, uint32_t offset, unsigned place) {
    const struct flow *flow = search->flow;
    const struct block *blocks = flow->blocks.items;
    const struct block *first = flow_block_at(flow, offset);
    int64_t writer = last_writer(search, first, offset, place);
    if (writer != UNKNOWN || !reader_spend(search->reader, flow->blocks.count))
        return writer;
    int *open = calloc(2 * flow->blocks.count + 1, sizeof *open);
    if (!open)
        return UNKNOWN;
    int *seen = open + flow->blocks.count + 1;
    size_t count = 0;
    open[count++] = (int)(first - blocks);
    bool is_only = true;
    for (size_t i = 0; is_only && i < count; i++) {
        is_only = open[i] != 0; /* Otherwise it comes from the caller. */
        for (const struct entry *entry = flow_entry(flow, blocks[open[i]].first_entry);
             entry && is_only; entry = flow_entry(flow, entry->next)) {
            if (seen[entry->from]++)
                continue;
            int64_t found =
                last_writer(search, &blocks[entry->from], blocks[entry->from].end, place);
            if (found == UNKNOWN) {
                open[count++] = entry->from;
            } else {
                is_only = writer == UNKNOWN;
                writer = found;
            }
        }
    }
    free(open);
    return is_only ? writer : UNKNOWN;
}

static int sign(int32_t number) {
    return (number > 0) - (number < 0);
}

/* The sign of a constant, also times the count of active lanes as in a warp's combined atomic. */
static int sign_of(const struct search *search, uint32_t offset, struct span value, int depth) {
    enum { MAX_DEPTH = 6 };
    struct bytes code = search->function->code;
    int64_t found =
        value.count && depth < MAX_DEPTH ? only_writer(search, offset, value.first) : UNKNOWN;
    if (found == UNKNOWN)
        return 0;
    uint32_t at = (uint32_t)found;
    struct instruction writer = instruction_at(code, at);
    if (instruction_predicated(writer) &&
        instruction_bits(writer, 12, 4) != instruction_bits(instruction_at(code, offset), 12, 4))
        return 0;
    struct operands operands = operands_of(writer, search->reader->cubin->architecture);
    if (operands.writes[WRITE_RESULT].first != value.first)
        return 0;
    struct span a = operands.reads[READ_A];
    unsigned form = instruction_form(writer);
    int immediate = sign(instruction_signed(writer, 32, 32));
    if (copied(writer, &operands).count)
        return sign_of(search, at, copied(writer, &operands), depth + 1);
    unsigned opcode = instruction_opcode(writer);
    switch (opcode >> 7 == 1 && opcode != OP_VOTEU ? opcode - OP_UNIFORM : opcode) {
    case OP_MOV:
        if (form == FORM_THIRD_IMMEDIATE) /* 64 bits, from bit 24 on. */
            return sign(instruction_signed(writer, 24, 32));
        return form == FORM_IMMEDIATE ? immediate : 0;
    case OP_IADD: /* HFMA2.MMA */
    case OP_HFMA2:
        return form == FORM_THIRD_IMMEDIATE && !a.count ? immediate : 0;
    case OP_IMAD:
    case OP_IMAD_WIDE:
        if (form == FORM_IMMEDIATE && !operands.reads[READ_C].count)
            return immediate * sign_of(search, at, a, depth + 1);
        return form == FORM_THIRD_IMMEDIATE && !a.count ? immediate : 0;
    case OP_SHF: /* To the left. */
        return form == FORM_IMMEDIATE && !instruction_bits(writer, 76, 1)
                   ? sign_of(search, at, a, depth + 1)
                   : 0;
    case OP_POPC:
    case OP_UPOPC - OP_UNIFORM:
        return abs(sign_of(search, at, operands.reads[READ_B], depth + 1));
    case OP_VOTE:
    case OP_VOTEU:
        return instruction_bits(writer, 87, 4) == ALWAYS;
    default:
        return 0;
    }
}

int atomics_step(struct reader *reader, const struct function *function, const struct flow *flow,
                 uint32_t offset) {
    enum { OPERATION_ADD = 0, LAST_INTEGER_TYPE = 2 };
    struct instruction instruction = instruction_at(function->code, offset);
    unsigned opcode = instruction_opcode(instruction);
    if ((opcode != OP_ATOM && opcode != OP_ATOMG && opcode != OP_RED) ||
        instruction_bits(instruction, 87, opcode == OP_RED ? 3 : 4) != OPERATION_ADD ||
        instruction_bits(instruction, 73, 3) > LAST_INTEGER_TYPE)
        return 0;
    struct operands operands = operands_of(instruction, reader->cubin->architecture);
    return sign_of(&(struct search){reader, function, flow}, offset, operands.reads[READ_B], 0) > 0
               ? 1
               : -1;
}
