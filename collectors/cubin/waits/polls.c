#include "collectors/cubin/waits/polls.h"

enum { ORDER_WEAK = 0, ORDER_READ_ONLY = 4, ORDER_STRONG = 7 };

/* A load's memory order, encoded as from sm_80. Every value but ORDER_WEAK and ORDER_READ_ONLY
 * is taken for a strong one. */
static unsigned load_order(struct instruction instruction, int architecture) {
    static const uint8_t of_sm75[4] = {ORDER_READ_ONLY, ORDER_WEAK, ORDER_STRONG, ORDER_STRONG};
    return architecture < 80 ? of_sm75[instruction_bits(instruction, 79, 2)]
                             : instruction_bits(instruction, 77, 4);
}

bool polls_is_read_only(struct instruction instruction, int architecture) {
    unsigned opcode = instruction_opcode(instruction);
    return (opcode == OP_LDG || opcode == OP_LDG_256) &&
           load_order(instruction, architecture) == ORDER_READ_ONLY;
}

static unsigned of_load(struct instruction instruction, int architecture) {
    unsigned order = load_order(instruction, architecture);
    return order == ORDER_READ_ONLY ? 0 : order == ORDER_WEAK ? POLL_PLAIN : POLL_FLAG;
}

static unsigned of_atomic(struct instruction instruction) {
    /* CAST is the compiler's own retry, for an atomic that shared memory does not have. */
    bool is_cast =
        instruction_opcode(instruction) == OP_ATOM_CAS && instruction_bits(instruction, 87, 1);
    return is_cast || instruction_bits(instruction, 16, 8) == ZERO_REGISTER ? 0 : POLL_ATOMIC;
}

unsigned polls_of(struct instruction instruction, int architecture) {
    enum { CLOCK_LOW = 0x50, GLOBAL_TIMER_HIGH = 0x53 };
    enum { SCOPE_GPU = 2, SCOPE_SYSTEM = 3, INVALIDATE_ALL = 4 };
    unsigned field = 0;
    switch (instruction_opcode(instruction)) {
    case OP_LD:
    case OP_LDG:
    case OP_LDG_256:
        return of_load(instruction, architecture);
    case OP_LDGMC:
    case OP_LDGMC_FLOAT:
        return POLL_FLAG;
    case OP_CS2R:
    case OP_CS2UR:
    case OP_S2R:
    case OP_S2UR:
        field = instruction_bits(instruction, 72, 8);
        return field >= CLOCK_LOW && field <= GLOBAL_TIMER_HIGH ? POLL_FLAG : 0;
    case OP_ATOM:
    case OP_ATOM_CAS:
    case OP_ATOM_FLOAT:
    case OP_ATOMG:
    case OP_ATOMG_CAS:
    case OP_ATOMG_FLOAT:
        return of_atomic(instruction);
    case OP_MEMBAR:
        field = instruction_bits(instruction, 76, 3);
        return field == SCOPE_GPU || field == SCOPE_SYSTEM ? POLL_FENCE : 0;
    case OP_CCTL:
        return instruction_bits(instruction, 87, 4) == INVALIDATE_ALL ? POLL_FENCE : 0;
    case OP_NANOSLEEP: /* With .SYNCS it is a part of the wait for an mbarrier. */
        return instruction_bits(instruction, 84, 1) ? 0 : POLL_SLEEP;
    case OP_LDS:
    case OP_ATOMS:
    case OP_ATOMS_CAS:
    case OP_SYNCS:
    case OP_UTCATOMSWS:
        return POLL_SHARED;
    default:
        return 0;
    }
}
