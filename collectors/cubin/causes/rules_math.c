/* Rules for the math library's traffic outside its helpers. */
#include "collectors/cubin/causes/rules.h"

enum {
    /* 105615.0f: above it, sinf and its kin reduce their argument the slow way. */
    SLOW_PATH_THRESHOLD = 0x47ce4780,
    /* The comparison can be scheduled this far ahead of its branch. */
    MAX_LEAD_BYTES = 512 * INSTRUCTION_BYTES,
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

bool rules_find_range_reduction(struct reader *reader, struct subject *subject) {
    const struct function *function = subject->function;
    uint32_t end = function->record.start_offset + function->record.size_bytes;
    for (uint32_t at = function->record.start_offset; at < end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(function->code, at);
        if (instruction_opcode(instruction) != OP_FSETP ||
            instruction_form(instruction) != FORM_IMMEDIATE ||
            instruction_bits(instruction, 32, 32) != SLOW_PATH_THRESHOLD)
            continue;
        if (!reader_spend(reader, function->record.accesses.count + 64))
            return false;
        struct region range = guarded_range(function, at, reader->cubin->architecture);
        FOR_EACH (access, function->record.accesses)
            if (access->cause == CAUSE_UNKNOWN && access->space == SPACE_LOCAL &&
                access->offset > range.start && access->offset < range.end)
                access->cause = CAUSE_MATH;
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
            if (subject_access(subject, i)->cause == CAUSE_UNKNOWN && value_is_slot(address) &&
                address.low == passed->address.low)
                subject_access(subject, i)->cause = CAUSE_MATH;
        }
    }
    return true;
}
