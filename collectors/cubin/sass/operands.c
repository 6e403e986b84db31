#include "collectors/cubin/sass/operands.h"

enum trait {
    KNOWN = 1 << 0,
    /* Predicates that it reads and sets, by their first bit. */
    P87 = 1 << 1,
    P77 = 1 << 2,
    P68 = 1 << 3,
    SETS_P81 = 1 << 4,
    SETS_P84 = 1 << 5,
    UNIFORM = 1 << 6, /* All its registers and predicates are uniform ones. */
    TO_UNIFORM = 1 << 7,
    PARTIAL = 1 << 8,
    B_AT_64 = 1 << 9,
    CONVERTS = 1 << 10,
    ADDRESSED = 1 << 11, /* A is an address, and the width field sizes the other registers. */
    LOADS = 1 << 12,
    STORES = 1 << 13,
    SHARED = 1 << 14,
    GLOBAL = 1 << 15,
    LOCAL = 1 << 16,
    MBARRIER = 1 << 17,

    GENERIC = SHARED | GLOBAL | LOCAL,
    COMPARES = P87 | SETS_P81 | SETS_P84,
    CARRIES = P87 | SETS_P81,
    LOAD = ADDRESSED | LOADS,
    STORE = ADDRESSED | STORES,
    ATOMIC = LOAD | STORES,
};

/* How many registers the result and each operand take. */
struct layout {
    uint8_t result, a, b, c;
    uint32_t traits;
};

#define ROW(result, a, b, c, traits) \
    { result, a, b, c, KNOWN | (traits) }
#define NO_OPERANDS ROW(0, 0, 0, 0, 0)

/* By opcode. The asynchronous copies and matrix products are left without operands. */
static const struct layout layouts[0x200] = {
    [OP_MOV] = ROW(1, 0, 1, 0, 0),
    [0x003] = ROW(1, 1, 1, 0, 0), /* P2R */
    [0x004] = ROW(0, 1, 1, 0, 0), /* R2P */
    [OP_CS2R] = ROW(1, 0, 0, 0, 0),
    [OP_VOTE] = ROW(1, 0, 0, 0, CARRIES),
    [OP_SEL] = ROW(1, 1, 1, 0, P87),
    [0x008] = ROW(1, 1, 1, 0, P87), /* FSEL */
    [0x009] = ROW(1, 1, 1, 0, P87), /* FMNMX */
    [0x00a] = ROW(1, 1, 1, 0, P87), /* FSET */
    [OP_FSETP] = ROW(0, 1, 1, 0, COMPARES),
    [OP_ISETP] = ROW(0, 1, 1, 0, COMPARES | P68),
    [0x00f] = ROW(1, 1, 1, 1, P87), /* VIMNMX3 */
    [OP_IADD3] = ROW(1, 1, 1, 1, COMPARES | P77),
    [OP_LEA] = ROW(1, 1, 1, 1, CARRIES),
    [OP_LOP3] = ROW(1, 1, 1, 1, CARRIES),
    [0x013] = ROW(1, 0, 1, 0, 0),   /* IABS */
    [0x016] = ROW(1, 1, 1, 1, 0),   /* PRMT */
    [0x017] = ROW(1, 1, 1, 0, P87), /* IMNMX */
    [OP_SHF] = ROW(1, 1, 1, 1, 0),
    [0x01a] = ROW(1, 1, 1, 0, 0), /* SGXT */
    [0x01b] = ROW(1, 1, 1, 0, 0), /* BMSK */
    [OP_PLOP3] = ROW(0, 0, 0, 0, COMPARES | P77 | P68),
    [0x020] = ROW(1, 1, 1, 0, 0), /* FMUL */
    [0x021] = ROW(1, 1, 1, 0, 0), /* FADD */
    [0x023] = ROW(1, 1, 1, 1, 0), /* FFMA */
    [OP_IMAD] = ROW(1, 1, 1, 1, P87),
    [OP_IMAD_WIDE] = ROW(2, 1, 1, 2, CARRIES),
    [0x026] = ROW(1, 1, 1, 1, 0),       /* IDP */
    [0x027] = ROW(1, 1, 1, 2, CARRIES), /* IMAD.HI */
    [0x028] = ROW(2, 2, 2, 0, 0),       /* DMUL */
    [0x029] = ROW(2, 2, 2, 0, B_AT_64), /* DADD */
    [OP_DSETP] = ROW(0, 2, 2, 0, COMPARES),
    [0x02b] = ROW(2, 2, 2, 2, 0),                    /* DFMA */
    [0x02d] = NO_OPERANDS,                           /* PREEXIT */
    [0x02e] = NO_OPERANDS,                           /* ACQBULK */
    [0x02f] = ROW(1, 0, 0, 0, CARRIES | TO_UNIFORM), /* ELECT */
    [0x030] = ROW(1, 1, 1, 0, 0),                    /* HADD2 */
    [OP_HFMA2] = ROW(1, 1, 1, 1, 0),
    [0x032] = ROW(1, 1, 1, 0, 0),        /* HMUL2 */
    [0x033] = ROW(1, 1, 1, 0, P87),      /* HSET2 */
    [0x034] = ROW(0, 1, 1, 0, COMPARES), /* HSETP2 */
    [OP_IADD] = ROW(1, 1, 1, 0, CARRIES),
    [OP_VIADD] = ROW(1, 1, 1, 0, 0),
    [0x037] = ROW(4, 4, 2, 4, PARTIAL),            /* IMMA */
    [0x039] = ROW(1, 1, 1, 1, 0),                  /* I2IP */
    [0x03b] = ROW(1, 1, 0, 0, LOAD | SHARED),      /* LDSM */
    [0x03c] = ROW(4, 4, 2, 4, PARTIAL),            /* HMMA */
    [0x03e] = ROW(1, 1, 1, 1, 0),                  /* F2FP */
    [0x03f] = ROW(8, 16, 8, 8, PARTIAL),           /* DMMA */
    [0x040] = ROW(1, 1, 1, 0, P87),                /* HMNMX2 */
    [0x043] = ROW(1, 1, 1, 1, 0),                  /* F2IP */
    [0x044] = ROW(0, 1, 1, 0, STORE | SHARED),     /* STSM */
    [0x045] = ROW(1, 0, 1, 0, 0),                  /* I2FP */
    [0x046] = ROW(1, 1, 1, 1, P87),                /* VIADDMNMX */
    [0x048] = ROW(1, 1, 1, 0, P87),                /* VIMNMX */
    [0x049] = ROW(2, 2, 2, 2, 0),                  /* FFMA2 */
    [0x04a] = ROW(1, 1, 1, 0, UNIFORM | P87),      /* UVIMNMX */
    [0x051] = ROW(1, 1, 1, 0, UNIFORM | P87),      /* UFSEL */
    [0x053] = ROW(0, 1, 1, 0, UNIFORM | COMPARES), /* UFSETP */
    [0x054] = ROW(1, 1, 1, 0, UNIFORM | B_AT_64),  /* UFADD */
    [0x055] = ROW(1, 1, 1, 1, UNIFORM),            /* UFFMA */
    [0x056] = ROW(1, 1, 1, 0, UNIFORM),            /* UFMUL */
    [0x05a] = ROW(1, 0, 1, 0, UNIFORM),            /* UI2F */
    [0x05c] = ROW(1, 0, 1, 0, UNIFORM),            /* UF2I */
    [0x05e] = ROW(1, 0, 1, 0, UNIFORM),            /* UI2FP */
    [0x076] = ROW(1, 1, 1, 1, P87),                /* FMNMX3 */
    [0x07a] = ROW(4, 4, 2, 4, PARTIAL),            /* QMMA */
    [0x082] = ROW(1, 0, 1, 0, UNIFORM),            /* UMOV */
    [0x083] = ROW(1, 1, 1, 0, UNIFORM),            /* UP2UR */
    [0x085] = ROW(1, 1, 1, 0, UNIFORM | P87),      /* UIMNMX */
    [OP_VOTEU] = ROW(1, 0, 0, 0, TO_UNIFORM | CARRIES),
    [0x087] = ROW(1, 1, 1, 0, UNIFORM | P87),                  /* USEL */
    [0x08c] = ROW(0, 1, 1, 0, UNIFORM | COMPARES | P68),       /* UISETP */
    [0x090] = ROW(1, 1, 1, 1, UNIFORM | COMPARES | P77),       /* UIADD3 */
    [0x091] = ROW(1, 1, 1, 1, UNIFORM | CARRIES),              /* ULEA */
    [0x092] = ROW(1, 1, 1, 1, UNIFORM | CARRIES),              /* ULOP3 */
    [0x096] = ROW(1, 1, 1, 1, UNIFORM),                        /* UPRMT */
    [0x097] = ROW(2, 2, 2, 2, UNIFORM | COMPARES | P77),       /* UIADD3.64 */
    [0x099] = ROW(1, 1, 1, 1, UNIFORM),                        /* USHF */
    [0x09a] = ROW(1, 1, 1, 0, UNIFORM),                        /* USGXT */
    [0x09c] = ROW(0, 0, 0, 0, UNIFORM | COMPARES | P77 | P68), /* UPLOP3 */
    [0x0a4] = ROW(1, 1, 1, 1, UNIFORM | P87),                  /* UIMAD */
    [0x0a5] = ROW(2, 1, 1, 2, UNIFORM | CARRIES),              /* UIMAD.WIDE */
    [0x0a6] = ROW(1, 1, 1, 2, UNIFORM | CARRIES),              /* UIMAD.HI */
    [OP_ULDC] = ROW(1, 0, 0, 0, UNIFORM | LOAD),
    [0x0ba] = ROW(1, 1, 1, 1, UNIFORM),            /* UF2FP */
    [0x0bb] = ROW(1, 1, 0, 0, UNIFORM | LOAD),     /* ULDC, indexed */
    [0x0bd] = ROW(1, 0, 1, 0, UNIFORM | SETS_P81), /* UFLO */
    [0x0be] = ROW(1, 0, 1, 0, UNIFORM),            /* UBREV */
    [OP_UPOPC] = ROW(1, 0, 1, 0, UNIFORM),
    [OP_R2UR_SM90] = ROW(1, 1, 0, 0, TO_UNIFORM | SETS_P81),
    [OP_CS2UR] = ROW(1, 0, 0, 0, UNIFORM),
    [0x0cc] = ROW(1, 1, 0, 0, TO_UNIFORM), /* CREDUX */
    [0x100] = ROW(1, 0, 1, 0, SETS_P81),   /* FLO */
    [0x101] = ROW(1, 0, 1, 0, 0),          /* BREV */
    [0x102] = ROW(0, 1, 1, 0, SETS_P81),   /* FCHK */
    [0x104] = ROW(1, 0, 1, 0, 0),          /* F2F */
    [0x105] = ROW(1, 0, 1, 0, 0),          /* F2I */
    [0x106] = ROW(1, 0, 1, 0, 0),          /* I2F */
    [0x107] = ROW(1, 0, 1, 0, 0),          /* FRND */
    [0x108] = ROW(1, 0, 1, 0, 0),          /* MUFU */
    [OP_POPC] = ROW(1, 0, 1, 0, 0),
    [0x110] = ROW(1, 0, 1, 0, CONVERTS), /* F2F, from or to 64 bits */
    [0x111] = ROW(1, 0, 1, 0, CONVERTS), /* F2I */
    [0x112] = ROW(1, 0, 1, 0, CONVERTS), /* I2F */
    [0x113] = ROW(1, 0, 1, 0, CONVERTS), /* FRND */
    [0x118] = NO_OPERANDS,               /* NOP */
    [OP_S2R] = ROW(1, 0, 0, 0, 0),
    [OP_DEPBAR] = NO_OPERANDS,
    [0x11b] = NO_OPERANDS,               /* ENDCOLLECTIVE */
    [0x11c] = ROW(1, 0, 0, 0, SETS_P81), /* B2R */
    [0x11d] = NO_OPERANDS,               /* BAR */
    [0x141] = NO_OPERANDS,               /* BSYNC */
    [0x142] = NO_OPERANDS,               /* BREAK */
    [OP_CALL_ABS] = ROW(0, 0, 0, 0, P87),
    [OP_CALL_REL] = ROW(0, 0, 0, 0, P87),
    [0x145] = NO_OPERANDS, /* BSSY */
    [0x146] = NO_OPERANDS, /* YIELD */
    [OP_BRA] = ROW(0, 0, 0, 0, P87),
    [0x148] = NO_OPERANDS, /* WARPSYNC */
    [OP_BRX] = ROW(0, 2, 0, 0, P87),
    [OP_EXIT] = ROW(0, 0, 0, 0, P87),
    [0x14e] = ROW(2, 0, 0, 0, 0), /* LEPC */
    [OP_RET] = ROW(0, 0, 0, 0, P87),
    [0x152] = NO_OPERANDS,        /* RPCMOV, from a register */
    [0x153] = ROW(1, 0, 0, 0, 0), /* RPCMOV, to a register */
    [0x155] = ROW(1, 0, 0, 0, 0), /* BMOV, to a register */
    [0x156] = NO_OPERANDS,        /* BMOV, from a register */
    [OP_BRXU] = ROW(0, 0, 0, 0, P87),
    [0x15c] = NO_OPERANDS, /* BPT */
    [OP_NANOSLEEP] = NO_OPERANDS,
    [OP_LDG_256] = ROW(4, 2, 0, 0, LOADS | GLOBAL),
    [0x17f] = ROW(0, 2, 4, 0, STORES | GLOBAL), /* STG.256 */
    [OP_LD] = ROW(1, 2, 0, 0, LOAD | GENERIC),
    [OP_LDG] = ROW(1, 2, 0, 0, LOAD | GLOBAL),
    [OP_LDC] = ROW(1, 1, 0, 0, LOAD),
    [OP_LDL] = ROW(1, 1, 0, 0, LOAD | LOCAL),
    [OP_LDS] = ROW(1, 1, 0, 0, LOAD | SHARED),
    [OP_ST] = ROW(0, 2, 1, 0, STORE | GENERIC),
    [OP_STG] = ROW(0, 2, 1, 0, STORE | GLOBAL),
    [OP_STL] = ROW(0, 1, 1, 0, STORE | LOCAL),
    [OP_STS] = ROW(0, 1, 1, 0, STORE | SHARED),
    [0x189] = ROW(1, 1, 1, 1, SETS_P81), /* SHFL */
    [OP_ATOM] = ROW(1, 2, 1, 0, ATOMIC | SHARED | GLOBAL | SETS_P81),
    [OP_ATOM_CAS] = ROW(1, 2, 1, 1, ATOMIC | SHARED | GLOBAL | SETS_P81),
    [OP_ATOMS] = ROW(1, 1, 1, 0, ATOMIC | SHARED),
    [OP_ATOMS_CAS] = ROW(1, 1, 1, 1, ATOMIC | SHARED),
    [OP_RED] = ROW(0, 2, 1, 0, STORE | GLOBAL),
    [OP_CCTL] = NO_OPERANDS,
    [OP_MEMBAR] = NO_OPERANDS,
    [0x1a1] = ROW(1, 2, 0, 0, SETS_P81), /* MATCH */
    [OP_ATOM_FLOAT] = ROW(4, 2, 4, 0, LOADS | STORES | SHARED | GLOBAL | SETS_P81 | PARTIAL),
    [OP_ATOMG_FLOAT] = ROW(4, 2, 4, 0, LOADS | STORES | GLOBAL | PARTIAL),
    [OP_LDGMC] = ROW(4, 2, 0, 0, LOADS | GLOBAL | PARTIAL),
    [OP_LDGMC_FLOAT] = ROW(4, 2, 0, 0, LOADS | GLOBAL | PARTIAL),
    [0x1a6] = ROW(0, 2, 4, 0, STORES | GLOBAL), /* REDG of floats */
    [OP_SYNCS] = ROW(2, 1, 1, 0, LOADS | STORES | MBARRIER),
    [OP_ATOMG] = ROW(1, 2, 1, 0, ATOMIC | GLOBAL),
    [OP_ATOMG_CAS] = ROW(1, 2, 1, 1, ATOMIC | GLOBAL),
    [0x1aa] = ROW(1, 2, 0, 0, SETS_P81), /* QSPC */
    [0x1ab] = NO_OPERANDS,               /* ERRBAR */
    [OP_LDCU] = ROW(1, 1, 0, 0, UNIFORM | LOAD),
    [0x1ae] = NO_OPERANDS,                                          /* LDGSTS */
    [0x1af] = NO_OPERANDS,                                          /* LDGDEPBAR */
    [0x1b0] = NO_OPERANDS,                                          /* ARRIVES */
    [0x1b1] = NO_OPERANDS,                                          /* SYNCS.CCTL */
    [0x1b2] = ROW(2, 0, 0, 0, UNIFORM | LOADS | STORES | MBARRIER), /* SYNCS.EXCH */
    [0x1b4] = NO_OPERANDS,                                          /* UTMALDG */
    [0x1b5] = NO_OPERANDS,                                          /* UTMASTG */
    [0x1b7] = NO_OPERANDS,                                          /* UTMACMDFLUSH */
    [0x1bd] = ROW(0, 2, 4, 0, STORES | SHARED),                     /* STAS */
    [OP_R2UR] = ROW(1, 1, 0, 0, TO_UNIFORM | SETS_P81),
    [OP_S2UR] = ROW(1, 0, 0, 0, UNIFORM),
    [0x1c4] = ROW(1, 1, 0, 0, TO_UNIFORM),         /* REDUX */
    [0x1c5] = NO_OPERANDS,                         /* WARPGROUP */
    [0x1c6] = NO_OPERANDS,                         /* FENCE */
    [0x1c7] = NO_OPERANDS,                         /* UCGABAR */
    [0x1c8] = ROW(0, 0, 0, 0, UNIFORM | SETS_P81), /* USETMAXREG */
    [0x1c9] = NO_OPERANDS,                         /* USETSHMSZ */
    [0x1ca] = NO_OPERANDS,                         /* UGETNEXTWORKID */
    [OP_UTCATOMSWS] = ROW(1, 0, 0, 0, UNIFORM | SETS_P81 | PARTIAL | LOADS | MBARRIER),
    [0x1e9] = NO_OPERANDS, /* UTCBAR */
    [0x1ea] = NO_OPERANDS, /* UTCMMA */
    [0x1ee] = NO_OPERANDS, /* LDTM */
    [0x1f0] = NO_OPERANDS, /* HGMMA */
    [0x1f1] = NO_OPERANDS, /* IGMMA */
    [0x1f3] = NO_OPERANDS, /* QGMMA */
};

enum {
    P2R = 0x003,
    R2P = 0x004,
    IMNMX = 0x017,
    LDSM = 0x03b,
    STSM = 0x044,
    UMOV = 0x082,
    UP2UR = 0x083,
    UIMNMX = 0x085,
    USEL = 0x087,
    UISETP = 0x08c,
    B2R = 0x11c,
    BAR = 0x11d,
    FIRST_TEXTURE = 0x160,
    LAST_TEXTURE = 0x17d,
    STG_256 = 0x17f,
    SHFL = 0x189,
};

struct decoder {
    struct instruction instruction;
    int architecture;
};

static unsigned bits(const struct decoder *decoder, int first, int count) {
    return instruction_bits(decoder->instruction, first, count);
}

static struct span span_of(unsigned first, unsigned count, unsigned end) {
    if (first >= end || !count)
        return (struct span){0};
    return (struct span){(uint16_t)first, (uint16_t)(count < end - first ? count : end - first)};
}

static inline struct span registers(const struct decoder *decoder, int bit, unsigned count,
                                    bool uniform) {
    if (!uniform)
        return span_of(bits(decoder, bit, 8), count, ZERO_REGISTER);
    bool wide = decoder->architecture >= 100;
    return span_of(FIRST_UNIFORM + bits(decoder, bit, wide ? 8 : 6), count,
                   wide ? REGISTER_COUNT : FIRST_UNIFORM + 63);
}

static struct span predicate(const struct decoder *decoder, int bit, bool uniform) {
    unsigned first = uniform ? PLACE_UNIFORM_PREDICATES : PLACE_PREDICATES;
    return span_of(first + bits(decoder, bit, 3), 1, first + ALWAYS);
}

/* From sm_100, some 32-bit instructions have a 64-bit variant. */
static bool is_64_bit_variant(const struct decoder *decoder, unsigned opcode) {
    unsigned form = instruction_form(decoder->instruction);
    switch (opcode) {
    case OP_MOV:
    case UMOV:
        return form == FORM_THIRD_IMMEDIATE || bits(decoder, 80, 1);
    case OP_SEL:
        return form == FORM_THIRD_IMMEDIATE || form == FORM_THIRD_CONSTANT ||
               form == FORM_THIRD_UNIFORM;
    case USEL:
        return form == FORM_THIRD_IMMEDIATE || form == FORM_UNIFORM;
    case OP_ISETP:
    case UISETP:
        return bits(decoder, 80, 1);
    case IMNMX:
    case UIMNMX:
        return bits(decoder, 74, 1);
    case OP_IADD:
        return bits(decoder, 73, 1);
    default:
        return false;
    }
}

static uint8_t data_registers(const struct decoder *decoder, unsigned opcode, uint32_t traits) {
    /* An atomic has a type where a load has its width: U32, S32, U64, F32, F16x2, S64, F64. */
    static const uint8_t of_type[8] = {1, 1, 2, 1, 1, 2, 2, 4};
    if (opcode == LDSM || opcode == STSM)
        return (uint8_t)(1 << bits(decoder, 72, 2));
    if ((traits & ATOMIC) != ATOMIC && opcode != OP_RED)
        return (uint8_t)((instruction_width_bytes(decoder->instruction) + 3) / 4);
    enum { TYPE_128_SM90 = 4 };
    unsigned type = bits(decoder, 73, 3);
    return decoder->architecture >= 90 && type == TYPE_128_SM90 ? 4 : of_type[type];
}

static struct layout layout_of(const struct decoder *decoder, unsigned opcode) {
    struct layout layout = layouts[opcode];
    if (opcode == OP_IADD && decoder->architecture < 100) /* Then it is HFMA2.MMA. */
        return layouts[OP_HFMA2];
    if (opcode == OP_VIADD && decoder->architecture < 80) /* Then it is HMMA.884. */
        return (struct layout)ROW(2, 2, 2, 2, PARTIAL);
    if (opcode >= FIRST_TEXTURE && opcode <= LAST_TEXTURE)
        return (struct layout)ROW(2, 4, 4, 0, LOADS | PARTIAL | SETS_P81);
    unsigned scale = 1;
    if (layout.traits & ADDRESSED)
        scale = data_registers(decoder, opcode, layout.traits);
    else if (decoder->architecture >= 100 && is_64_bit_variant(decoder, opcode))
        layout.a *= (scale = 2);
    else if (opcode == OP_CS2R || opcode == OP_CS2UR)
        scale += bits(decoder, 80, 1);
    layout.result *= scale;
    layout.b *= scale;
    layout.c *= scale;
    if (layout.traits & CONVERTS) {
        layout.result += bits(decoder, 75, 2) == 3;
        layout.b += bits(decoder, 84, 2) == 3;
    }
    return layout;
}

static void read_arithmetic(const struct decoder *decoder, struct layout layout,
                            struct operands *operands) {
    unsigned form = instruction_form(decoder->instruction);
    bool uniform = layout.traits & UNIFORM;
    bool swapped = layout.c && (form == FORM_THIRD_IMMEDIATE || form == FORM_THIRD_CONSTANT ||
                                form == FORM_THIRD_UNIFORM);
    if (form == FORM_REGISTERS && layout.traits & B_AT_64)
        operands->reads[READ_B] = registers(decoder, 64, layout.b, uniform);
    else if (form == FORM_REGISTERS || form >= FORM_UNIFORM)
        operands->reads[swapped ? READ_C : READ_B] =
            registers(decoder, 32, swapped ? layout.c : layout.b, uniform || form >= FORM_UNIFORM);
    if (layout.c)
        operands->reads[swapped ? READ_B : READ_C] =
            registers(decoder, 64, swapped ? layout.b : layout.c, uniform);
}

static void read_access(const struct decoder *decoder, struct layout layout,
                        struct operands *operands) {
    uint32_t traits = layout.traits;
    operands->reads[READ_B] = registers(decoder, 32, layout.b, false);
    operands->reads[READ_C] = registers(decoder, 64, layout.c, false);
    /* For global memory, the uniform register is mostly a descriptor and no part of the address. */
    bool is_descriptor =
        traits & GLOBAL && decoder->architecture >= 80 &&
        (bits(decoder, 76, 1) || instruction_opcode(decoder->instruction) > OP_STS);
    if (bits(decoder, 91, 1) && !(traits & UNIFORM) && !is_descriptor && !layout.c)
        operands->reads[READ_UNIFORM] = registers(decoder, layout.b ? 64 : 32, layout.a, true);
    struct span memory = {0};
    if (traits & MBARRIER)
        memory = (struct span){PLACE_MBARRIERS, 1};
    else if (traits & GENERIC)
        memory = (struct span){traits & SHARED   ? PLACE_SHARED
                               : traits & GLOBAL ? PLACE_GLOBAL
                                                 : PLACE_LOCAL,
                               (uint16_t)__builtin_popcount(traits & GENERIC)};
    if (traits & LOADS)
        operands->reads[READ_MEMORY] = memory;
    if (traits & STORES)
        operands->writes[WRITE_MEMORY] = memory;
}

/* What the table cannot say of instructions that access memory. */
static void adjust_access(const struct decoder *decoder, unsigned opcode,
                          struct operands *operands) {
    unsigned form = instruction_form(decoder->instruction);
    if (opcode == OP_ST && form == FORM_REGISTERS) {
        operands->reads[READ_B] = registers(decoder, 64, data_registers(decoder, opcode, 0), false);
    } else if (opcode == OP_LDG || opcode == OP_LD) {
        /* A second predicate, counted down, without which the result is zero. */
        operands->reads[READ_P68] =
            span_of(PLACE_PREDICATES + ALWAYS - bits(decoder, 64, 3), 1, PLACE_PREDICATES + ALWAYS);
    } else if (opcode >= FIRST_TEXTURE && opcode <= OP_LDG_256) {
        operands->writes[WRITE_MORE] = registers(decoder, 64, opcode == OP_LDG_256 ? 4 : 2, false);
    } else if (opcode == STG_256) {
        operands->reads[READ_C] = registers(decoder, 16, 4, false);
    } else if ((opcode == OP_SYNCS || opcode == OP_ATOMS_CAS) && form == FORM_THIRD_IMMEDIATE) {
        operands->writes[WRITE_RESULT] = (struct span){0};
        operands->writes[WRITE_P81] = predicate(decoder, 81, false);
    }
}

/* From the first to the last predicate that P2R or R2P moves. */
static struct span masked_predicates(const struct decoder *decoder, bool uniform) {
    unsigned first = uniform ? PLACE_UNIFORM_PREDICATES : PLACE_PREDICATES;
    unsigned mask = bits(decoder, 32, ALWAYS);
    if (instruction_form(decoder->instruction) != FORM_IMMEDIATE || !mask)
        return span_of(first, ALWAYS, PLACE_COUNT);
    return span_of(first + (unsigned)__builtin_ctz(mask), ALWAYS,
                   first + 32 - (unsigned)__builtin_clz(mask));
}

/* What the table cannot say of the others. */
static void adjust(const struct decoder *decoder, unsigned opcode, struct operands *operands) {
    enum { BAR_REDUCES = 2 };
    const struct span barrier_result = {PLACE_BARRIER_RESULT, 1};
    unsigned form = instruction_form(decoder->instruction);
    switch (opcode) {
    case P2R:
    case UP2UR:
        operands->reads[READ_P87] = masked_predicates(decoder, opcode == UP2UR);
        break;
    case R2P:
        operands->writes[WRITE_P81] = masked_predicates(decoder, false);
        operands->partial =
            form != FORM_IMMEDIATE ||
            __builtin_popcount(bits(decoder, 32, ALWAYS)) != operands->writes[WRITE_P81].count;
        break;
    case OP_SEL:
        if (form == FORM_THIRD_CONSTANT)
            operands->reads[READ_B] = registers(decoder, 32, 2, false);
        break;
    case OP_PLOP3:
        operands->reads[READ_P68] = predicate(decoder, 68, bits(decoder, 67, 1));
        break;
    case OP_VOTEU:
        operands->writes[WRITE_P81] = predicate(decoder, 81, true);
        break;
    case SHFL:
        operands->reads[READ_B] = registers(decoder, 32, form <= FORM_THIRD_IMMEDIATE, false);
        operands->reads[READ_C] =
            registers(decoder, 64, form == FORM_REGISTERS || form == FORM_IMMEDIATE, false);
        break;
    case BAR:
        if (bits(decoder, 77, 2) == BAR_REDUCES) {
            operands->reads[READ_P87] = predicate(decoder, 87, false);
            operands->writes[WRITE_RESULT] = barrier_result;
        }
        break;
    case B2R:
        operands->reads[READ_A] = barrier_result;
        break;
    case OP_BRA:
        if (form == FORM_THIRD_IMMEDIATE)
            operands->reads[READ_A] = predicate(decoder, 24, true);
        break;
    case OP_BRXU:
        operands->reads[READ_A] = registers(decoder, 24, 2, true);
        break;
    case OP_CALL_ABS:
    case OP_CALL_REL:
        if (form == FORM_REGISTERS || bits(decoder, 91, 1))
            operands->reads[READ_A] = registers(decoder, 24, 2, bits(decoder, 91, 1));
        break;
    default:
        break;
    }
}

static struct operands every_field(const struct decoder *decoder) {
    return (struct operands){.guard = predicate(decoder, 12, false),
                             .reads = {registers(decoder, 24, 4, false),
                                       registers(decoder, 32, 4, false),
                                       registers(decoder, 64, 4, false),
                                       {FIRST_UNIFORM, PLACE_BARRIER_RESULT - FIRST_UNIFORM}}};
}

struct operands operands_of(struct instruction instruction, int architecture) {
    const struct decoder *decoder = &(struct decoder){instruction, architecture};
    unsigned opcode = instruction_opcode(instruction);
    struct layout layout = layout_of(decoder, opcode);
    uint32_t traits = layout.traits;
    if (!(traits & KNOWN))
        return every_field(decoder);
    bool uniform = traits & UNIFORM;
    struct operands operands = {.guard = predicate(decoder, 12, uniform),
                                .reads[READ_A] = registers(decoder, 24, layout.a, uniform),
                                .writes[WRITE_RESULT] = registers(decoder, 16, layout.result,
                                                                  traits & (UNIFORM | TO_UNIFORM)),
                                .known = true,
                                .partial = traits & PARTIAL};
    if (traits & P87)
        operands.reads[READ_P87] = predicate(decoder, 87, uniform);
    if (traits & P77)
        operands.reads[READ_P77] = predicate(decoder, 77, uniform);
    if (traits & P68)
        operands.reads[READ_P68] = predicate(decoder, 68, uniform);
    if (traits & SETS_P81)
        operands.writes[WRITE_P81] = predicate(decoder, 81, uniform);
    if (traits & SETS_P84)
        operands.writes[WRITE_P84] = predicate(decoder, 84, uniform);
    if (traits & (LOADS | STORES)) {
        read_access(decoder, layout, &operands);
        adjust_access(decoder, opcode, &operands);
    } else {
        read_arithmetic(decoder, layout, &operands);
        adjust(decoder, opcode, &operands);
    }
    return operands;
}
