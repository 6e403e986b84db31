#include "collectors/cubin/causes/frame.h"

#include <stdlib.h>

#include "collectors/cubin/code/sites.h"

/* Each block takes 4 kB. In a function with more, addresses are followed within a block only. */
enum { MAX_BLOCKS = 1 << 14 };
enum { RETURN_REGISTER = 4, MAX_SPILLED_ADDRESSES = 64, MAX_RELOAD_PASSES = 3 };

/* A spill slot that holds an address at some time. */
struct spilled {
    int32_t slot;
    struct value address;
};

struct tracer {
    struct reader *reader;
    const struct function *function;
    const struct flow *flow;
    struct frame *frame;
    struct registers *inputs; /* At each block's start. */
    bool *reached, *stale;
    ARRAY(struct spilled) spilled;
};

static void note_access(const struct tracer *tracer, struct access_trace *trace,
                        struct instruction instruction, const struct registers *registers) {
    int architecture = tracer->reader->cubin->architecture;
    unsigned data = instruction_data_register(instruction, architecture);
    trace->address = values_address(registers, instruction, architecture);
    trace->data_register = (uint8_t)data;
    trace->from_stack_pointer =
        instruction_bits(instruction, 24, 8) == STACK_POINTER && value_is_slot(trace->address);
    for (unsigned i = 0; i < COUNT_OF(trace->stored) && data + i < ZERO_REGISTER; i++)
        trace->stored[i] = registers->at[data + i];
}

static bool note_call(struct call_trace *trace, struct instruction instruction,
                      const struct registers *registers, int architecture) {
    for (int i = 0; i < REGISTER_COUNT; i++)
        trace->windows.bits[i / 8] |= values_is_window(registers->at[i], architecture) << i % 8;
    trace->stack_pointer = registers->at[STACK_POINTER];
    unsigned target = instruction_bits(instruction, 24, 8);
    bool uniform = instruction_bits(instruction, 91, 1);
    if (!uniform || FIRST_UNIFORM + target < REGISTER_COUNT)
        trace->target = registers->at[(uniform ? FIRST_UNIFORM : 0) + target];
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (i != STACK_POINTER && value_is_address(registers->at[i]) &&
            !ARRAY_PUSH(trace->addresses, (struct passed_address){i, registers->at[i], false}))
            return false;
    return true;
}

static void note_stack_pointer(struct frame *frame, struct value pointer) {
    if (pointer.kind != VALUE_FRAME)
        return;
    frame->is_dynamic |= pointer.indexed;
    if (pointer.low > INT32_MIN && -pointer.low > frame->size_bytes)
        frame->size_bytes = -pointer.low;
}

static void step(const struct tracer *tracer, struct registers *registers,
                 struct instruction instruction) {
    int architecture = tracer->reader->cubin->architecture;
    bool may_reload = tracer->spilled.count && instruction_opcode(instruction) == OP_LDL;
    struct value from =
        may_reload ? values_address(registers, instruction, architecture) : (struct value){0};
    values_step(registers, instruction, architecture);
    if (!value_is_slot(from))
        return;
    FOR_EACH (spilled, tracer->spilled) {
        int64_t within = (int64_t)spilled->slot - from.low;
        int64_t target = instruction_data_register(instruction, architecture) + within / 4;
        if (within >= 0 && within < instruction_width_bytes(instruction) && target < ZERO_REGISTER)
            registers->at[target] = spilled->address;
    }
}

/* Runs a block on `registers`. With `noting`, fills in the frame on the way. */
static bool run_block(const struct tracer *tracer, const struct block *block,
                      struct registers *registers, bool noting) {
    const struct function_record *function = &tracer->function->record;
    for (uint32_t at = block->start; at < block->end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(tracer->function->code, at);
        unsigned opcode = instruction_opcode(instruction);
        const struct access_record *access =
            noting && opcode >= OP_LD && opcode <= OP_STL ? sites_access_at(function, at) : NULL;
        const struct call_record *call =
            opcode == OP_CALL_ABS || opcode == OP_CALL_REL ? sites_call_at(function, at) : NULL;
        if (access)
            note_access(tracer, &tracer->frame->accesses[access - function->accesses.items],
                        instruction, registers);
        if (call && noting &&
            !note_call(&tracer->frame->calls[call - function->calls.items], instruction, registers,
                       tracer->reader->cubin->architecture))
            return fail_memory(tracer->reader->why);
        if (call && call->kind != CALL_HELPER)
            registers->at[RETURN_REGISTER] = (struct value){0};
        step(tracer, registers, instruction);
        if (noting)
            note_stack_pointer(tracer->frame, registers->at[STACK_POINTER]);
    }
    return reader_spend(tracer->reader, (block->end - block->start) / 2);
}

/* Most registers agree, so they are compared in groups first. */
static bool join_all(struct registers *into, const struct registers *from, bool around_loop) {
    enum { GROUP = 16 };
    _Static_assert(REGISTER_COUNT % GROUP == 0, "the groups cover the registers");
    bool changed = false;
    for (int first = 0; first < REGISTER_COUNT; first += GROUP)
        if (memcmp(&into->at[first], &from->at[first], GROUP * sizeof(struct value)) != 0)
            for (int r = first; r < first + GROUP; r++)
                changed |= values_join(&into->at[r], from->at[r], around_loop);
    return changed;
}

/* Hands a block's result to its successors. Says whether an earlier block must run again. */
static bool propagate(const struct tracer *tracer, const struct block *block,
                      const struct registers *registers) {
    bool again = false;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        int next = tracer->flow->edges.items[block->first_edge + i];
        bool backward = tracer->flow->blocks.items[next].rank <= block->rank;
        bool changed = !tracer->reached[next];
        if (changed)
            tracer->inputs[next] = *registers;
        else
            changed = join_all(&tracer->inputs[next], registers, backward);
        tracer->reached[next] = true;
        tracer->stale[next] |= changed;
        again |= changed && backward;
    }
    return again;
}

static bool settle(const struct tracer *tracer, const struct registers *entry) {
    const struct flow *flow = tracer->flow;
    tracer->inputs[0] = *entry;
    tracer->reached[0] = tracer->stale[0] = true;
    for (bool again = true; again;) {
        again = false;
        for (size_t rank = 0; rank < flow->blocks.count; rank++) {
            int index = flow->order[rank];
            const struct block *block = &flow->blocks.items[index];
            if (!tracer->stale[index])
                continue;
            tracer->stale[index] = false;
            struct registers registers = tracer->inputs[index];
            if (!run_block(tracer, block, &registers, false) ||
                !reader_spend(tracer->reader, (size_t)block->edge_count * REGISTER_COUNT))
                return false;
            again |= propagate(tracer, block, &registers);
        }
        if (!reader_spend(tracer->reader, flow->blocks.count))
            return false;
    }
    return true;
}

static bool note_all(const struct tracer *tracer, const struct registers *entry) {
    for (size_t i = 0; i < tracer->flow->blocks.count; i++) {
        struct registers registers;
        if (i == 0 || tracer->reached[i]) {
            registers = tracer->reached[i] ? tracer->inputs[i] : *entry;
        } else {
            memset(&registers, 0, sizeof registers);
            registers.at[STACK_POINTER] = value_frame(-tracer->frame->size_bytes);
        }
        if (!run_block(tracer, &tracer->flow->blocks.items[i], &registers, true))
            return false;
    }
    return true;
}

static bool make_frame(struct frame *frame, const struct function_record *function) {
    *frame =
        (struct frame){.accesses = calloc(function->accesses.count + 1, sizeof *frame->accesses),
                       .calls = calloc(function->calls.count + 1, sizeof *frame->calls)};
    frame->call_count = frame->calls ? function->calls.count : 0;
    return frame->accesses && frame->calls;
}

static bool note_spilled(struct tracer *tracer, int64_t slot, struct value address) {
    FOR_EACH (known, tracer->spilled)
        if (known->slot == slot) {
            values_join(&known->address, address, false);
            return true;
        }
    return tracer->spilled.count == MAX_SPILLED_ADDRESSES || slot > INT32_MAX ||
           ARRAY_PUSH(tracer->spilled, (struct spilled){(int32_t)slot, address});
}

/* Notes the addresses that the last pass saw spilled. False if memory ran out. */
static bool find_spilled(struct tracer *tracer) {
    FOR_EACH (access, tracer->function->record.accesses) {
        const struct access_trace *trace =
            &tracer->frame->accesses[access - tracer->function->record.accesses.items];
        for (int word = 0; word * 4 < access->width_bytes; word++)
            if (access->is_store && access->cause == CAUSE_SPILL && value_is_slot(trace->address) &&
                value_is_address(trace->stored[word]) &&
                !note_spilled(tracer, (int64_t)trace->address.low + (int64_t)word * 4,
                              trace->stored[word]))
                return fail_memory(tracer->reader->why);
    }
    return true;
}

static bool is_untraced(const struct tracer *tracer, const struct frame *frame, size_t access) {
    return tracer->function->record.accesses.items[access].space == SPACE_LOCAL &&
           !value_is_address(frame->accesses[access].address);
}

const struct value *frame_passed_in(const struct call_trace *call, int in_register) {
    FOR_EACH (passed, call->addresses)
        if (passed->in_register == in_register)
            return &passed->address;
    return NULL;
}

/* Whole-program, a call to printf still looks indirect here. */
static bool may_lack_buffer(const struct tracer *tracer, const struct frame *frame, size_t call) {
    enum call_kind kind = tracer->function->record.calls.items[call].kind;
    return (kind == CALL_SYSTEM || kind == CALL_INDIRECT) &&
           !frame_passed_in(&frame->calls[call], PRINTF_BUFFER_REGISTER);
}

static bool has_untraced(const struct tracer *tracer) {
    for (size_t i = 0; i < tracer->function->record.calls.count; i++)
        if (may_lack_buffer(tracer, tracer->frame, i))
            return true;
    for (size_t i = 0; i < tracer->function->record.accesses.count; i++)
        if (is_untraced(tracer, tracer->frame, i))
            return true;
    return false;
}

/* Slots are reused, so a reload is only taken for an address where nothing else is known. */
static bool trace_reloads(struct tracer *tracer, const struct registers *entry) {
    const struct function_record *function = &tracer->function->record;
    struct frame *first = tracer->frame;
    struct frame second;
    tracer->frame = &second;
    memset(tracer->reached, 0, tracer->flow->blocks.count * sizeof(bool));
    bool traced = (make_frame(&second, function) || fail_memory(tracer->reader->why)) &&
                  settle(tracer, entry) && note_all(tracer, entry) && find_spilled(tracer);
    for (size_t i = 0; traced && i < function->accesses.count; i++)
        if (is_untraced(tracer, first, i))
            first->accesses[i].address = second.accesses[i].address;
    for (size_t i = 0; traced && i < function->calls.count; i++) {
        const struct value *buffer = frame_passed_in(&second.calls[i], PRINTF_BUFFER_REGISTER);
        if (buffer && may_lack_buffer(tracer, first, i))
            traced = ARRAY_PUSH(first->calls[i].addresses,
                                (struct passed_address){PRINTF_BUFFER_REGISTER, *buffer, false}) ||
                     fail_memory(tracer->reader->why);
    }
    frame_clear(&second);
    tracer->frame = first;
    return traced;
}

/* A reloaded address may be spilled again, to another slot. Each pass follows one such step. */
static bool trace_through_spills(struct tracer *tracer, const struct registers *entry) {
    if (!find_spilled(tracer))
        return false;
    size_t followed = 0;
    for (int pass = 0;
         pass < MAX_RELOAD_PASSES && followed < tracer->spilled.count && has_untraced(tracer);
         pass++) {
        followed = tracer->spilled.count;
        if (!trace_reloads(tracer, entry))
            return false;
    }
    return true;
}

bool frame_trace(struct reader *reader, const struct function *function, const struct flow *flow,
                 const struct registers *entry, struct frame *frame) {
    size_t count = flow->blocks.count;
    bool followed = count <= MAX_BLOCKS;

    struct tracer tracer = {reader,
                            function,
                            flow,
                            frame,
                            .inputs = malloc((followed ? count + 1 : 1) * sizeof *tracer.inputs),
                            .reached = calloc(count + 1, sizeof(bool)),
                            .stale = calloc(count + 1, sizeof(bool))};
    bool traced =
        (make_frame(frame, &function->record) && tracer.inputs && tracer.reached && tracer.stale) ||
        fail_memory(reader->why);
    traced = traced && (!followed || settle(&tracer, entry)) && note_all(&tracer, entry);
    traced = traced && (!followed || trace_through_spills(&tracer, entry));
    free(tracer.spilled.items);
    free(tracer.inputs);
    free(tracer.reached);
    free(tracer.stale);
    return traced;
}

void frame_clear(struct frame *frame) {
    for (size_t i = 0; i < frame->call_count; i++)
        free(frame->calls[i].addresses.items);
    free(frame->calls);
    free(frame->accesses);
    *frame = (struct frame){0};
}
