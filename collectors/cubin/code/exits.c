#include "collectors/cubin/code/exits.h"

#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/file/attributes.h"
#include "collectors/cubin/sass/instruction.h"

/* Each entry is the branch's offset, a zero, a count, and that many targets. */
static struct bytes branch_table(struct reader *reader, const struct function *function,
                                 uint32_t offset) {
    struct bytes info = function->info;
    if (!reader_spend(reader, info.size / 4))
        return (struct bytes){0};
    for (struct attribute attribute; attribute_next(&info, &attribute);) {
        struct bytes list = attribute.data;
        while (attribute.id == ATTRIBUTE_BRANCH_TARGETS && list.size >= 12) {
            uint64_t size = (uint64_t)bytes_word(list, 8) * 4;
            if (bytes_word(list, 0) == offset)
                return bytes_slice(list, 12, size);
            list = bytes_from(list, 12 + size);
        }
    }
    return (struct bytes){0};
}

struct exits exits_of(struct reader *reader, const struct function *function, uint32_t offset) {
    struct instruction instruction = instruction_at(function->code, offset);
    struct exits exits = {true, instruction_may_not_jump(instruction), UNKNOWN, {0}};
    int architecture = reader->cubin->architecture;
    switch (instruction_opcode(instruction)) {
    case OP_BRA:
        /* BRA.DIV, BRA.CONV and branches on a uniform predicate are conditional too. */
        exits.falls_through |=
            instruction_bits(instruction, 32, 2) > 1 || instruction_bits(instruction, 91, 1);
        exits.target = instruction_target(instruction, offset, architecture);
        return exits;
    case OP_CALL_REL:
        if (sites_call_at(&function->record, offset))
            break;
        exits.target = instruction_target(instruction, offset, architecture);
        return exits;
    case OP_BRX:
    case OP_BRXU:
        exits.table = branch_table(reader, function, offset);
        return exits;
    case OP_EXIT:
    case OP_RET:
        return exits;
    default:
        break;
    }
    return (struct exits){false, true, UNKNOWN, {0}};
}
