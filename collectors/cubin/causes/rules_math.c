/* Rules for the math library's traffic outside its helpers. */
#include "collectors/cubin/causes/rules.h"

enum {
    /* 105615.0f: above it, sinf and its kin reduce their argument the slow way. */
    SLOW_PATH_THRESHOLD = 0x47ce4780,
    /* The comparison can be scheduled this far ahead of its branch. */
    MAX_LEAD_BYTES = 512 * INSTRUCTION_BYTES,
    MAX_TAIL_BYTES = 64 * INSTRUCTION_BYTES,
};

/* The forward branch on the predicate that the comparison at `from` sets, as a range of code. */
static struct region guarded_range(const struct function *function, uint32_t from,
                                   int architecture) {
    unsigned predicate = instruction_bits(instruction_at(function->code, from), 81, 3);
    uint32_t end = function->record.start_offset + function->record.size_bytes;
    for (uint32_t at = from; at < end && at - from < MAX_LEAD_BYTES; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(function->code, at);
        if (instruction_opcode(instruction) == OP_BRA &&
            instruction_bits(instruction, 12, 4) == (predicate | 8))
            return (struct region){at, instruction_target(instruction, at, architecture)};
    }
    return (struct region){0};
}

static bool has_immediate(struct instruction instruction, uint32_t immediate) {
    return instruction_form(instruction) == FORM_IMMEDIATE &&
           instruction_bits(instruction, 32, 32) == immediate;
}

static bool narrows_soon(const struct function *function, uint32_t from) {
    for (uint32_t at = from; at - from < MAX_TAIL_BYTES; at += INSTRUCTION_BYTES)
        if (instruction_opcode(instruction_at(function->code, at)) == OP_F2F_64)
            return true;
    return false;
}

/* A second slow path may reuse the comparison of the first, so it is known by its own code: it sets
 * a mantissa's top bit, stores a product, loads a part of that, and at `last` converts this to a
 * double and then to a float. It starts at the branch that skips all that. Empty if it does not. */
static struct region slow_path_before(const struct function *function, uint32_t last,
                                      int architecture) {
    bool loads = false;
    bool stores = false;
    bool sets_top_bit = false;
    uint32_t at = last;
    while (at > function->record.start_offset && last - at < MAX_LEAD_BYTES) {
        at -= INSTRUCTION_BYTES;
        struct instruction instruction = instruction_at(function->code, at);
        unsigned opcode = instruction_opcode(instruction);
        if (opcode == OP_EXIT || opcode == OP_RET ||
            (opcode == OP_BRA && instruction_target(instruction, at, architecture) > last))
            return sets_top_bit && narrows_soon(function, last) ? (struct region){at, last}
                                                                : (struct region){0};
        loads |= opcode == OP_LDL;
        stores |= loads && opcode == OP_STL;
        sets_top_bit |= stores && (opcode & ~OP_UNIFORM) == OP_LOP3 &&
                        has_immediate(instruction, UINT32_C(1) << 31);
    }
    return (struct region){0};
}

bool rules_find_range_reduction(struct reader *reader, struct subject *subject) {
    const struct function *function = subject->function;
    int architecture = reader->cubin->architecture;
    uint32_t end = function->record.start_offset + function->record.size_bytes;
    bool has_threshold = false;
    for (uint32_t at = function->record.start_offset; at < end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(function->code, at);
        unsigned opcode = instruction_opcode(instruction);
        bool compares = opcode == OP_FSETP && has_immediate(instruction, SLOW_PATH_THRESHOLD);
        has_threshold |= instruction_bits(instruction, 32, 32) == SLOW_PATH_THRESHOLD;
        if (!compares && !(has_threshold && opcode == OP_I2F_64))
            continue;
        if (!reader_spend(reader, function->record.accesses.count + 64))
            return false;
        struct region range = compares ? guarded_range(function, at, architecture)
                                       : slow_path_before(function, at, architecture);
        for (size_t i = 0; i < subject_access_count(subject); i++) {
            const struct access_record *access = subject_access(subject, i);
            if (access->space == SPACE_LOCAL && access->offset > range.start &&
                access->offset < range.end)
                subject_claim(subject, i, CAUSE_MATH, DETAIL_RANGE_REDUCTION);
        }
    }
    return true;
}

static bool uses_register(const struct subject *helper, int in_register) {
    for (size_t i = 0; i < subject_access_count(helper); i++) {
        struct value address = helper->frame.accesses[i].address;
        if (address.kind == VALUE_OUTER && address.low == in_register)
            return true;
    }
    return false;
}

bool rules_find_helper_results(struct reader *reader, struct subject *subject,
                               const struct call_trace *call, const struct subject *helper) {
    FOR_EACH (passed, call->addresses) {
        if (!reader_spend(reader, subject_access_count(helper) + subject_access_count(subject)))
            return false;
        if (!value_is_slot(passed->address) || !uses_register(helper, passed->in_register))
            continue;
        for (size_t i = 0; i < subject_access_count(subject); i++) {
            struct value address = subject->frame.accesses[i].address;
            if (value_is_slot(address) && address.low == passed->address.low)
                subject_claim(subject, i, CAUSE_MATH, DETAIL_RESULT);
        }
    }
    return true;
}
