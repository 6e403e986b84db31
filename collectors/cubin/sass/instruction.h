/* The encoding of SASS instructions, sm_75 to sm_121. NVIDIA does not document it: docs/cubins.md
 * lists what was measured, and the tests compare it with nvdisasm. */
#pragma once

#include "collectors/cubin/file/bytes.h"

enum { INSTRUCTION_BYTES = 16, ZERO_REGISTER = 255, STACK_POINTER = 1, ALWAYS = 7 };

/* The low nine bits. The next three say which kinds of operand follow. */
enum opcode {
    OP_MOV = 0x002,
    OP_CS2R = 0x005,
    OP_VOTE = 0x006,
    OP_SEL = 0x007,
    OP_FSETP = 0x00b,
    OP_ISETP = 0x00c,
    OP_IADD3 = 0x010,
    OP_LEA = 0x011,
    OP_LOP3 = 0x012,
    OP_SHF = 0x019,
    OP_PLOP3 = 0x01c,
    OP_IMAD = 0x024,
    OP_IMAD_WIDE = 0x025,
    OP_DSETP = 0x02a,
    OP_HFMA2 = 0x031,
    OP_IADD = 0x035,
    OP_VIADD = 0x036,
    OP_UNIFORM = 0x080, /* Added to one of the above: the same on uniform registers. */
    OP_VOTEU = 0x086,
    OP_ULDC = 0x0b9,
    OP_UPOPC = 0x0bf,
    OP_R2UR_SM90 = 0x0ca,
    OP_CS2UR = 0x0cb,
    OP_POPC = 0x109,
    OP_F2F_64 = 0x110,
    OP_I2F_64 = 0x112,
    OP_S2R = 0x119,
    OP_DEPBAR = 0x11a,
    OP_CALL_ABS = 0x143,
    OP_CALL_REL = 0x144,
    OP_BRA = 0x147,
    OP_BRX = 0x149,
    OP_EXIT = 0x14d,
    OP_RET = 0x150,
    OP_BRXU = 0x158,
    OP_NANOSLEEP = 0x15d,
    OP_LDG_256 = 0x17e,
    OP_LD = 0x180,
    OP_LDG = 0x181,
    OP_LDC = 0x182,
    OP_LDL = 0x183,
    OP_LDS = 0x184,
    OP_ST = 0x185,
    OP_STG = 0x186,
    OP_STL = 0x187,
    OP_STS = 0x188,
    OP_ATOM = 0x18a,
    OP_ATOM_CAS = 0x18b,
    OP_ATOMS = 0x18c,
    OP_ATOMS_CAS = 0x18d,
    OP_RED = 0x18e,
    OP_CCTL = 0x18f,
    OP_MEMBAR = 0x192,
    OP_ATOM_FLOAT = 0x1a2,
    OP_ATOMG_FLOAT = 0x1a3,
    OP_LDGMC = 0x1a4,
    OP_LDGMC_FLOAT = 0x1a5,
    OP_SYNCS = 0x1a7,
    OP_ATOMG = 0x1a8,
    OP_ATOMG_CAS = 0x1a9,
    OP_LDCU = 0x1ac,
    OP_R2UR = 0x1c2,
    OP_S2UR = 0x1c3,
    OP_WARPGROUP = 0x1c5,
    OP_USETMAXREG = 0x1c8,
    OP_UTCATOMSWS = 0x1e3,
    OP_HGMMA = 0x1f0, /* The first of sm_90's four kinds of wgmma. */
    OP_QGMMA = 0x1f3,
};

/* Where the second and third operands are. */
enum operand_form {
    FORM_REGISTERS = 1,
    FORM_THIRD_IMMEDIATE = 2,
    FORM_THIRD_CONSTANT = 3,
    FORM_IMMEDIATE = 4,
    FORM_CONSTANT = 5,
    FORM_UNIFORM = 6,
    FORM_THIRD_UNIFORM = 7,
};

/* What ISETP tests, in bits 76 to 78: any of less, equal and greater. */
enum { TEST_LESS = 1, TEST_EQUAL = 2, TEST_GREATER = 4, TEST_UNEQUAL = TEST_LESS | TEST_GREATER };

struct instruction {
    uint64_t low, high;
};

static inline struct instruction instruction_at(struct bytes code, uint32_t offset) {
    struct instruction instruction = {0};
    bytes_copy(code, offset, &instruction, sizeof instruction);
    return instruction;
}

/* A field of up to 32 bits that lies within one half. */
static inline uint32_t instruction_bits(struct instruction instruction, int first, int count) {
    uint64_t half = first < 64 ? instruction.low >> first : instruction.high >> (first - 64);
    return (uint32_t)(half & ((UINT64_C(1) << count) - 1));
}

static inline int32_t instruction_signed(struct instruction instruction, int first, int count) {
    int64_t sign = INT64_C(1) << (count - 1);
    return (int32_t)((instruction_bits(instruction, first, count) ^ sign) - sign);
}

static inline unsigned instruction_opcode(struct instruction instruction) {
    return instruction_bits(instruction, 0, 9);
}

static inline unsigned instruction_form(struct instruction instruction) {
    return instruction_bits(instruction, 9, 3);
}

static inline bool instruction_predicated(struct instruction instruction) {
    return instruction_bits(instruction, 12, 4) != ALWAYS;
}

/* Branches, calls and exits have a second predicate. */
static inline bool instruction_may_not_jump(struct instruction instruction) {
    return instruction_predicated(instruction) || instruction_bits(instruction, 87, 4) != ALWAYS;
}

static inline bool instruction_may_call(struct instruction instruction) {
    return instruction_opcode(instruction) == OP_CALL_ABS ||
           instruction_opcode(instruction) == OP_CALL_REL;
}

/* The scoreboard barriers that it releases once it has written its result, and once it has read
 * its registers: 0 to 5, or 7 for none. */
static inline unsigned instruction_write_barrier(struct instruction instruction) {
    return instruction_bits(instruction, 110, 3);
}

static inline unsigned instruction_read_barrier(struct instruction instruction) {
    return instruction_bits(instruction, 113, 3);
}

/* A bit for each barrier that it waits for. DEPBAR names more in its operands. */
static inline unsigned instruction_wait_mask(struct instruction instruction) {
    unsigned mask = instruction_bits(instruction, 116, 6);
    if (instruction_opcode(instruction) == OP_DEPBAR)
        mask |= instruction_bits(instruction, 32, 6) | instruction_bits(instruction, 47, 1)
                                                           << instruction_bits(instruction, 44, 3);
    return mask & 0x3f;
}

/* DEPBAR.LE with a count, which lets that many operations stay outstanding. */
static inline bool instruction_waits_partly(struct instruction instruction) {
    return instruction_opcode(instruction) == OP_DEPBAR && instruction_bits(instruction, 38, 6);
}

/* The registers that a USETMAXREG asks for: a multiple of 8, below 512. */
static inline unsigned instruction_register_budget(struct instruction instruction) {
    return instruction_bits(instruction, 35, 6) * 8;
}

/* A compare-and-swap on global memory. */
static inline bool instruction_is_swap(struct instruction instruction) {
    return instruction_opcode(instruction) == OP_ATOM_CAS ||
           instruction_opcode(instruction) == OP_ATOMG_CAS;
}

static inline uint8_t instruction_width_bytes(struct instruction instruction) {
    static const uint8_t widths[8] = {1, 1, 2, 2, 4, 8, 16, 16};
    return widths[instruction_bits(instruction, 73, 3)];
}

/* The first register that a load fills or a store reads. */
static inline unsigned instruction_data_register(struct instruction instruction, int architecture) {
    switch (instruction_opcode(instruction)) {
    case OP_ST:
        return instruction_bits(instruction, architecture == 75 ? 64 : 32, 8);
    case OP_STL:
    case OP_STS:
        return instruction_bits(instruction, 32, 8);
    default:
        return instruction_bits(instruction, 16, 8);
    }
}

/* Where a BRA or CALL.REL at `offset` goes, as an offset in the same section. */
static inline int64_t instruction_target(struct instruction instruction, uint32_t offset,
                                         int architecture) {
    int64_t words = (int64_t)instruction_signed(instruction, 64, 18) * (INT64_C(1) << 30) +
                    instruction_bits(instruction, 34, 30);
    if (architecture >= 90)
        words = words * 256 + instruction_bits(instruction, 16, 8);
    return (int64_t)offset + INSTRUCTION_BYTES + 4 * words;
}
