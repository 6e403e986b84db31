#include "collectors/cubin/code/warpgroups.h"

#include <stdlib.h>

#include "collectors/cubin/code/flow.h"
#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/sass/instruction.h"

/* No setmaxnreg gives these. */
enum { NOT_REACHED = 1, MIXED = 2 };

/* WARPGROUP.DEPBAR with a count of 0. */
static bool waits_for_all_wgmma(struct instruction instruction) {
    return instruction_opcode(instruction) == OP_WARPGROUP &&
           instruction_bits(instruction, 47, 1) && !instruction_bits(instruction, 72, 3);
}

/* One wgmma alone has nothing to overlap with. */
static bool is_serialised(const struct function *function) {
    uint32_t end = function->record.start_offset + function->record.size_bytes;
    size_t count = 0;
    bool is_pending = false;
    for (uint32_t at = function->record.start_offset; at < end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(function->code, at);
        unsigned opcode = instruction_opcode(instruction);
        if (opcode >= OP_HGMMA && opcode <= OP_QGMMA) {
            if (is_pending)
                return false;
            is_pending = true;
            count++;
        }
        is_pending &= !waits_for_all_wgmma(instruction);
    }
    return count > 1 && !is_pending;
}

/* Gives the block's accesses their budget, and returns the one at its end. */
static uint16_t run_block(const struct function *function, const struct block *block,
                          uint16_t budget) {
    for (uint32_t at = block->start; at < block->end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(function->code, at);
        unsigned opcode = instruction_opcode(instruction);
        struct access_record *access =
            opcode >= OP_LD && opcode <= OP_STS ? sites_access_at(&function->record, at) : NULL;
        if (access)
            access->register_budget = budget == MIXED ? 0 : budget;
        if (opcode == OP_USETMAXREG)
            budget = (uint16_t)instruction_register_budget(instruction);
    }
    return budget;
}

/* A block's input changes at most twice, so each is on the stack at most twice. */
static bool spread_budgets(const struct function *function, const struct flow *flow) {
    size_t count = flow->blocks.count;
    uint16_t *inputs = malloc((count + 1) * sizeof *inputs);
    int *stack = malloc((2 * count + 1) * sizeof *stack);
    bool spread = inputs && stack;
    size_t depth = 0;
    for (size_t i = 0; spread && i < count; i++)
        inputs[i] = i ? NOT_REACHED : 0;
    if (spread && count)
        stack[depth++] = 0;
    while (depth) {
        int index = stack[--depth];
        const struct block *block = &flow->blocks.items[index];
        uint16_t budget = run_block(function, block, inputs[index]);
        for (uint32_t i = 0; i < block->edge_count; i++) {
            int next = flow->edges.items[block->first_edge + i];
            if (inputs[next] == budget || inputs[next] == MIXED)
                continue;
            inputs[next] = inputs[next] == NOT_REACHED ? budget : MIXED;
            stack[depth++] = next;
        }
    }
    free(inputs);
    free(stack);
    return spread;
}

static bool has_spill(const struct function *function) {
    FOR_EACH (access, function->record.accesses)
        if (access->cause == CAUSE_SPILL)
            return true;
    return false;
}

bool warpgroups_read(struct reader *reader) {
    bool read = true;
    FOR_EACH (function, reader->cubin->functions) {
        function->serialises_wgmma =
            reader->cubin->architecture == 90 && function->has_wgmma && is_serialised(function);
        if (!read || !function->budgets || !has_spill(function))
            continue;
        struct flow flow;
        read = flow_build(reader, function, &flow) &&
               (spread_budgets(function, &flow) || fail_memory(reader->why));
        flow_clear(&flow);
    }
    return read;
}
