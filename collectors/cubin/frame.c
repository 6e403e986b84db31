#include "collectors/cubin/frame.h"

#include <stdlib.h>

#include "collectors/cubin/sites.h"

/* Each block takes 4 kB. In a function with more, addresses are followed within a block only. */
enum { MAX_BLOCKS = 1 << 14, RETURN_REGISTER = 4 };

struct tracer {
    struct reader *reader;
    const struct function *function;
    const struct flow *flow;
    struct frame *frame;
    struct registers *inputs; /* At each block's start. */
    bool *reached, *stale;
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
                      const struct registers *registers) {
    trace->stack_pointer = registers->at[STACK_POINTER];
    unsigned target = instruction_bits(instruction, 24, 8);
    bool uniform = instruction_bits(instruction, 91, 1);
    if (!uniform || FIRST_UNIFORM + target < REGISTER_COUNT)
        trace->target = registers->at[(uniform ? FIRST_UNIFORM : 0) + target];
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (i != STACK_POINTER && value_is_address(registers->at[i]) &&
            !ARRAY_PUSH(trace->addresses, (struct passed_address){i, registers->at[i]}))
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
            !note_call(&tracer->frame->calls[call - function->calls.items], instruction, registers))
            return fail_memory(tracer->reader->why);
        if (call && call->kind != CALL_HELPER)
            registers->at[RETURN_REGISTER] = (struct value){0};
        values_step(registers, instruction, tracer->reader->cubin->architecture);
        if (noting)
            note_stack_pointer(tracer->frame, registers->at[STACK_POINTER]);
    }
    return reader_spend(tracer->reader, (block->end - block->start) / 2);
}

/* Hands a block's result to its successors. Says whether an earlier block must run again. */
static bool pass_on(const struct tracer *tracer, const struct block *block,
                    const struct registers *registers) {
    bool again = false;
    for (uint32_t i = 0; i < block->edge_count; i++) {
        int next = tracer->flow->edges.items[block->first_edge + i];
        bool backward = tracer->flow->blocks.items[next].rank <= block->rank;
        bool changed = !tracer->reached[next];
        if (changed)
            tracer->inputs[next] = *registers;
        else
            for (int r = 0; r < REGISTER_COUNT; r++)
                changed |= values_join(&tracer->inputs[next].at[r], registers->at[r], backward);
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
            again |= pass_on(tracer, block, &registers);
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

bool frame_trace(struct reader *reader, const struct function *function, const struct flow *flow,
                 const struct registers *entry, struct frame *frame) {
    size_t count = flow->blocks.count;
    bool followed = count <= MAX_BLOCKS;
    *frame = (struct frame){
        .accesses = calloc(function->record.accesses.count + 1, sizeof *frame->accesses),
        .calls = calloc(function->record.calls.count + 1, sizeof *frame->calls)};
    frame->call_count = frame->calls ? function->record.calls.count : 0;
    struct tracer tracer = {reader,
                            function,
                            flow,
                            frame,
                            .inputs = malloc((followed ? count + 1 : 1) * sizeof *tracer.inputs),
                            .reached = calloc(count + 1, sizeof(bool)),
                            .stale = calloc(count + 1, sizeof(bool))};
    bool traced =
        (frame->accesses && frame->calls && tracer.inputs && tracer.reached && tracer.stale) ||
        fail_memory(reader->why);
    traced = traced && (!followed || settle(&tracer, entry)) && note_all(&tracer, entry);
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
