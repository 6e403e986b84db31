#include "collectors/cubin/sass/values.h"

/* A generic address is a local one plus the word at this place in constant bank 0. */
enum { LOCAL_WINDOW_SM75 = 0x20, LOCAL_WINDOW_SM100 = 0x2f8 };

static const struct value unknown = {0};

struct step {
    const struct registers *registers;
    struct instruction instruction;
    int architecture;
    bool uniform; /* It works on uniform registers. */
};

static struct value number(int32_t n) {
    return (struct value){.kind = VALUE_NUMBER, .low = n, .high = n};
}

static bool is_number(struct value value, int32_t n) {
    return value.kind == VALUE_NUMBER && value.low == n;
}

static bool is_counted(struct value value) {
    return value.kind == VALUE_NUMBER || value.kind == VALUE_COUNTED;
}

/* The result of any arithmetic on the two that is not worked out here. */
static struct value mix(struct value a, struct value b) {
    return is_counted(a) && is_counted(b) ? (struct value){.kind = VALUE_COUNTED} : unknown;
}

static int32_t wrapped(int64_t n) {
    return (int32_t)(uint32_t)(uint64_t)n;
}

static unsigned bits(const struct step *step, int first, int count) {
    return instruction_bits(step->instruction, first, count);
}

/* The position in struct registers that a field names, or -1 for a zero register. */
static int register_at(const struct step *step, int first, bool uniform) {
    if (!uniform)
        return bits(step, first, 8) == ZERO_REGISTER ? -1 : (int)bits(step, first, 8);
    bool wide = step->architecture >= 100;
    int index = FIRST_UNIFORM + (int)bits(step, first, wide ? 8 : 6);
    return index < (wide ? REGISTER_COUNT : FIRST_UNIFORM + 63) ? index : -1;
}

static struct value read_register(const struct step *step, int first, bool uniform) {
    int index = register_at(step, first, uniform);
    return index < 0 ? number(0) : step->registers->at[index];
}

static struct value constant(const struct step *step, int first_bit, struct value index) {
    int64_t offset = bits(step, first_bit, 54 - first_bit);
    int32_t low = wrapped(offset + (index.kind == VALUE_NUMBER ? index.low : 0));
    return (struct value){
        VALUE_CONSTANT, (uint8_t)bits(step, 54, 5), index.kind != VALUE_NUMBER, 0, low, low};
}

struct value values_window(int architecture) {
    int32_t place = architecture >= 100 ? LOCAL_WINDOW_SM100 : LOCAL_WINDOW_SM75;
    return (struct value){.kind = VALUE_CONSTANT, .low = place, .high = place};
}

bool values_is_window(struct value value, int architecture) {
    return value.kind == VALUE_CONSTANT && value.tag == 0 && !value.indexed &&
           value.low == values_window(architecture).low;
}

static bool is_window(const struct step *step, struct value value) {
    return values_is_window(value, step->architecture);
}

static struct value add(const struct step *step, struct value a, struct value b) {
    if (value_is_address(a) && value_is_address(b))
        return unknown;
    if (value_is_address(b) || is_number(a, 0)) {
        struct value first = b;
        b = a;
        a = first;
    }
    if (is_number(b, 0))
        return a;
    if (b.kind == VALUE_NUMBER && (a.kind == VALUE_NUMBER || value_is_address(a))) {
        a.low = a.kind == VALUE_OUTER ? a.low : wrapped((int64_t)a.low + b.low);
        a.high = wrapped((int64_t)a.high + b.low);
        return a;
    }
    if (!value_is_address(a))
        return mix(a, b);
    if (is_window(step, b)) {
        a.added |= ADDED_WINDOW;
        return a;
    }
    a.indexed = true;
    a.added |= is_counted(b) ? ADDED_COUNTER : ADDED_UNKNOWN;
    return a;
}

static struct value multiply(struct value a, struct value b) {
    if (is_number(a, 0) || is_number(b, 0))
        return number(0);
    if (is_number(a, 1) || is_number(b, 1))
        return is_number(a, 1) ? b : a;
    return a.kind == VALUE_NUMBER && b.kind == VALUE_NUMBER
               ? number(wrapped((int64_t)a.low * b.low))
               : mix(a, b);
}

static struct value negate_if(const struct step *step, int bit, struct value value) {
    /* Generic and local addresses are not told apart, so the window's sign does not matter. */
    if (!bits(step, bit, 1) || is_window(step, value))
        return value;
    return multiply(value, number(-1));
}

struct inputs {
    struct value a, b, c;
};

/* With `signs`, each operand's negation bit applies. */
static struct inputs read_operands(const struct step *step, bool signs) {
    unsigned form = instruction_form(step->instruction);
    bool immediate = form == FORM_IMMEDIATE || form == FORM_THIRD_IMMEDIATE;
    struct value first = read_register(step, 24, step->uniform);
    struct value last = read_register(step, 64, step->uniform);
    struct value middle = read_register(step, 32, step->uniform || form >= FORM_UNIFORM);
    if (immediate)
        middle = number(instruction_signed(step->instruction, 32, 32));
    else if (form == FORM_CONSTANT || form == FORM_THIRD_CONSTANT)
        middle = constant(step, 38, number(0));
    if (signs) {
        first = negate_if(step, 72, first);
        middle = immediate ? middle : negate_if(step, 63, middle);
        last = negate_if(step, 75, last);
    }
    bool swapped =
        form == FORM_THIRD_IMMEDIATE || form == FORM_THIRD_CONSTANT || form == FORM_THIRD_UNIFORM;
    return (struct inputs){first, swapped ? last : middle, swapped ? middle : last};
}

/* The second of two operands is in the same place whatever the form. */
static struct value second_of_two(const struct step *step, struct inputs operands) {
    unsigned form = instruction_form(step->instruction);
    return form == FORM_THIRD_IMMEDIATE || form == FORM_THIRD_CONSTANT ? operands.c : operands.b;
}

/* The mask that rounds an address down to a power of two. */
static bool is_alignment(struct value mask) {
    enum { LARGEST = 1 << 16 };
    return mask.kind == VALUE_NUMBER && mask.low < 0 && mask.low >= -LARGEST &&
           (-mask.low & (-mask.low - 1)) == 0;
}

/* A mask leaves an address in its object. An alignment moves all of a frame alike, so the offsets
 * in it stay as they are. */
static struct value logic(const struct step *step) {
    struct inputs in = read_operands(step, false);
    struct value base = value_is_address(in.a) ? in.a : value_is_address(in.b) ? in.b : in.c;
    if (!value_is_address(base))
        return mix(mix(in.a, in.b), in.c);
    enum { TABLE_A_AND_B = 0xc0, TABLE_A_OR_B = 0xfc };
    if (bits(step, 72, 8) == TABLE_A_OR_B && is_counted(in.b))
        return add(step, base, in.b);
    if (bits(step, 72, 8) == TABLE_A_AND_B && is_alignment(in.b))
        return base;
    return add(step, base, unknown);
}

/* False if the instruction is not one of those modelled. */
static bool calculate(const struct step *step, unsigned opcode, struct value *result) {
    struct inputs in;
    bool high_half = bits(step, 74, 1);
    switch (opcode) {
    case OP_MOV:
        *result = second_of_two(step, read_operands(step, false));
        return true;
    case OP_SEL:
        in = read_operands(step, false);
        *result = in.a;
        values_join(result, second_of_two(step, in), false);
        return true;
    case OP_IADD3:
        in = read_operands(step, true);
        *result = value_is_address(in.c) ? add(step, add(step, in.c, in.a), in.b)
                                         : add(step, add(step, in.a, in.b), in.c);
        break;
    case OP_IADD:
    case OP_VIADD:
        in = read_operands(step, true);
        *result = add(step, in.a, second_of_two(step, in));
        break;
    case OP_IMAD:
    case OP_IMAD_WIDE:
        in = read_operands(step, true);
        *result = add(step, multiply(in.a, in.b), in.c);
        break;
    case OP_LEA:
        in = read_operands(step, false);
        *result = add(step, is_number(in.a, 0) ? in.a : mix(in.a, in.a), in.b);
        break;
    case OP_SHF:
        in = read_operands(step, false);
        *result = mix(mix(in.a, in.b), in.c);
        return true;
    case OP_LOP3:
        *result = logic(step);
        return true;
    default:
        return false;
    }
    if (high_half)
        *result = unknown;
    return true;
}

/* Stores, comparisons, barriers and control flow leave the destination's bits zero, or use them
 * for something else. */
static bool writes_no_register(unsigned opcode) {
    static const uint16_t opcodes[] = {0x004, 0x00b, 0x00c, 0x01c, 0x02a, 0x034, 0x044, 0x08c,
                                       0x09c, 0x102, 0x118, 0x11a, 0x11b, 0x11d, 0x185, 0x186,
                                       0x187, 0x188, 0x18e, 0x18f, 0x192, 0x1a6, 0x1ab, 0x1ae,
                                       0x1af, 0x1b0, 0x1b4, 0x1b5, 0x1c5, 0x1c6, 0x1c8};
    enum { FIRST_CONTROL = 0x141, LAST_CONTROL = 0x15d, LEPC = 0x14e, BMOV_READ = 0x155 };
    for (size_t i = 0; i < sizeof opcodes / sizeof *opcodes; i++)
        if (opcodes[i] == opcode)
            return true;
    return opcode >= FIRST_CONTROL && opcode <= LAST_CONTROL && opcode != LEPC &&
           opcode != BMOV_READ;
}

static bool writes_uniform(unsigned opcode) {
    enum { REDUX = 0x1c4 };
    return (opcode & 0x180) == OP_UNIFORM || opcode == OP_LDCU || opcode == OP_R2UR ||
           opcode == OP_S2UR || opcode == REDUX;
}

struct result {
    struct value value; /* Of the first register; those of a constant follow from it. */
    int count;
    bool modelled;
};

static struct result evaluate(const struct step *step, unsigned opcode) {
    int loaded = (instruction_width_bytes(step->instruction) + 3) / 4;
    switch (opcode) {
    case OP_LDC:
        return (struct result){constant(step, 38, read_register(step, 24, false)), loaded, true};
    case OP_ULDC:
        return (struct result){
            constant(step, 38, bits(step, 91, 1) ? read_register(step, 24, true) : number(0)),
            loaded, true};
    case OP_LDCU:
        return (struct result){constant(step, 37, read_register(step, 24, true)), loaded, true};
    case OP_R2UR:
    case OP_R2UR_SM90:
        return (struct result){read_register(step, 24, false), 1, true};
    case OP_LD:
    case OP_LDG:
    case OP_LDL:
    case OP_LDS:
        return (struct result){unknown, loaded, false};
    default: {
        unsigned plain = step->uniform ? opcode - OP_UNIFORM : opcode;
        struct result result = {unknown, plain == OP_IMAD_WIDE ? 2 : 1, false};
        result.modelled = calculate(step, plain, &result.value);
        return result;
    }
    }
}

void values_step(struct registers *registers, struct instruction instruction, int architecture) {
    unsigned opcode = instruction_opcode(instruction);
    struct step step = {registers, instruction, architecture, (opcode & 0x180) == OP_UNIFORM};
    int first = register_at(&step, 16, writes_uniform(opcode));
    /* Where there is no destination its field is 0, or, in a branch, part of the target. */
    if (first < 0 ||
        ((first % FIRST_UNIFORM == 0 || opcode >> 5 == 0xa) && writes_no_register(opcode)))
        return;
    struct result result = evaluate(&step, opcode);
    if (first == STACK_POINTER) {
        if (!result.modelled)
            return;
        if (result.value.kind == VALUE_CONSTANT)
            result.value = value_frame(0); /* A kernel starts by loading it. */
        else if (result.value.kind != VALUE_FRAME)
            result.value = add(&step, registers->at[STACK_POINTER], unknown);
    }
    int end = first < FIRST_UNIFORM ? ZERO_REGISTER : REGISTER_COUNT;
    for (int i = first; i < first + result.count && i < end; i++) {
        if (instruction_predicated(instruction))
            values_join(&registers->at[i], result.value, false);
        else
            registers->at[i] = result.value;
        result.value.low = result.value.high = wrapped((int64_t)result.value.low + 4);
        if (result.value.kind != VALUE_CONSTANT)
            result.value = unknown;
    }
}

struct value values_address(const struct registers *registers, struct instruction instruction,
                            int architecture) {
    struct step step = {registers, instruction, architecture, false};
    unsigned opcode = instruction_opcode(instruction);
    bool local = opcode == OP_LDL || opcode == OP_STL;
    struct value address = read_register(&step, 24, false);
    if (local && bits(&step, 91, 1))
        address = add(&step, address, read_register(&step, opcode == OP_LDL ? 32 : 64, true));
    int32_t offset = !local && architecture == 75 ? instruction_signed(instruction, 32, 32)
                                                  : instruction_signed(instruction, 40, 24);
    return add(&step, address, number(offset));
}

static bool is_same(struct value a, struct value b) {
    return a.kind == b.kind && a.tag == b.tag && a.indexed == b.indexed && a.added == b.added &&
           a.low == b.low && a.high == b.high;
}

/* What it says of an address that it is one of two in the same object. */
static uint8_t added_by_join(struct value a, struct value b, bool around_loop) {
    uint8_t added = a.added | b.added;
    if (a.high != b.high && !a.indexed && !b.indexed)
        added |= around_loop ? ADDED_COUNTER : ADDED_UNKNOWN;
    return added;
}

bool values_join(struct value *into, struct value from, bool around_loop) {
    struct value before = *into;
    if (is_same(before, from))
        return false;
    if (is_counted(before) && is_counted(from)) {
        /* Outside a loop's own step, a choice between two numbers depends on data. */
        bool is_choice = !around_loop && before.kind == VALUE_NUMBER && from.kind == VALUE_NUMBER;
        *into = is_choice ? unknown : mix(before, from);
    } else if (!value_is_address(before)) {
        /* A register that is an address on one path is, on the others, not set yet or not used. */
        *into = value_is_address(from) ? from : unknown;
        into->indexed = value_is_address(from);
    } else if (before.kind == VALUE_FRAME && from.kind != VALUE_OUTER) {
        into->indexed |= from.kind != VALUE_FRAME || from.indexed || from.low != before.low;
        if (from.kind == VALUE_FRAME)
            into->added = added_by_join(before, from, around_loop);
        if (from.kind == VALUE_FRAME && !around_loop) {
            into->low = from.low < before.low ? from.low : before.low;
            into->high = from.high > before.high ? from.high : before.high;
        }
    } else if (value_is_address(from) && (from.kind != before.kind || from.tag != before.tag)) {
        *into = (struct value){.kind = VALUE_OUTER}; /* One of two objects: its cause is unknown. */
    } else if (from.kind == VALUE_OUTER) {
        into->indexed |= from.indexed || from.high != before.high;
        into->added = added_by_join(before, from, around_loop);
    }
    return !is_same(before, *into);
}
