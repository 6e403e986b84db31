#include "collectors/cubin/code/outline.h"

#include <stdlib.h>

#include "collectors/cubin/code/exits.h"
#include "collectors/cubin/code/sites.h"

/* So that the jumps of a crafted file take memory in proportion to its size. */
enum { WORK_PER_JUMP = 128 };

struct jumps {
    ARRAY(struct outline_jump) list;
};

static bool goes_through_l1(unsigned opcode) {
    enum { FIRST_TEXTURE = 0x160, FIRST_SURFACE = 0x193, LAST_SURFACE = 0x1a0 };
    enum { REDG_FLOAT = 0x1a6, LDGSTS = 0x1ae, LDGDEPBAR = 0x1af };
    switch (opcode) {
    case OP_LDL:
    case OP_ST:
    case OP_STG:
    case OP_STL:
    case OP_ATOM:
    case OP_ATOM_CAS:
    case OP_RED:
    case OP_CCTL:
    case OP_ATOMG:
    case OP_ATOMG_CAS:
    case LDGSTS:
    case LDGDEPBAR:
        return true;
    default:
        return (opcode >= FIRST_TEXTURE && opcode <= OP_LDG) ||
               (opcode >= FIRST_SURFACE && opcode <= LAST_SURFACE) ||
               (opcode >= OP_ATOM_FLOAT && opcode <= REDG_FLOAT);
    }
}

static enum step_kind kind_of(struct instruction instruction) {
    if (instruction_opcode(instruction) == OP_RET)
        return STEP_RETURN;
    if (instruction_waits_partly(instruction))
        return STEP_PARTIAL_WAIT;
    return goes_through_l1(instruction_opcode(instruction)) ? STEP_LONG : STEP_PLAIN;
}

static bool add_jumps(struct reader *reader, const struct function_record *function, uint32_t from,
                      const struct exits *exits, struct jumps *jumps) {
    uint32_t offset = function->start_offset + from * INSTRUCTION_BYTES;
    for (size_t i = 0; i < exits_count(exits); i++) {
        int64_t target = exits_at(exits, offset, i);
        if (!exits_is_inside(function, target))
            continue;
        uint32_t to = (uint32_t)(target - function->start_offset) / INSTRUCTION_BYTES;
        if (to == from + 1 && exits->falls_through)
            continue;
        if (reader_spend(reader, WORK_PER_JUMP) &&
            !ARRAY_PUSH(jumps->list, (struct outline_jump){to, from}))
            return false;
    }
    return true;
}

static int compare_jumps(const void *left, const void *right) {
    const struct outline_jump *a = left;
    const struct outline_jump *b = right;
    return a->to != b->to ? (a->to > b->to) - (a->to < b->to)
                          : (a->from > b->from) - (a->from < b->from);
}

static void *duplicate(const void *items, size_t bytes) {
    void *copy = bytes ? malloc(bytes) : NULL;
    return copy ? memcpy(copy, items, bytes) : NULL;
}

static bool outline_function(struct reader *reader, struct function *function,
                             struct jumps *jumps) {
    uint32_t count = function->record.size_bytes / INSTRUCTION_BYTES;
    struct outline_step *steps = malloc((count + 1) * sizeof *steps);
    bool kept = steps != NULL;
    jumps->list.count = 0;
    for (uint32_t i = 0; kept && i < count; i++) {
        uint32_t offset = function->record.start_offset + i * INSTRUCTION_BYTES;
        struct instruction instruction = instruction_at(function->code, offset);
        struct outline_step step = {.waits = instruction_wait_mask(instruction),
                                    .write_barrier = instruction_write_barrier(instruction),
                                    .read_barrier = instruction_read_barrier(instruction),
                                    .kind = kind_of(instruction),
                                    .falls_through = true};
        unsigned opcode = instruction_opcode(instruction);
        if (opcode >= OP_CALL_REL && opcode <= OP_BRXU) {
            struct exits exits = exits_of(reader, function, offset);
            step.ends_block = exits.ends_block;
            step.falls_through = exits.falls_through;
            kept = add_jumps(reader, &function->record, i, &exits, jumps);
        }
        steps[i] = step;
    }
    if (!kept || reader->work_left < 0) {
        free(steps);
        return kept;
    }
    size_t jump_count = jumps->list.count;
    if (jump_count)
        qsort(jumps->list.items, jump_count, sizeof *jumps->list.items, compare_jumps);
    function->record.outline = (struct outline){
        steps, duplicate(jumps->list.items, jump_count * sizeof *jumps->list.items), count,
        (uint32_t)jump_count};
    return !jump_count || function->record.outline.jumps;
}

static bool has_site(const struct function_record *function) {
    FOR_EACH (access, function->accesses)
        if (sites_is_shown(access))
            return true;
    return function->calls.count > 0;
}

bool outline_keep(struct reader *reader) {
    struct cubin *cubin = reader->cubin;
    bool *is_called = calloc(cubin->functions.count + 1, sizeof *is_called);
    if (!is_called)
        return fail_memory(reader->why);
    FOR_EACH (function, cubin->functions)
        for (size_t edge = 0; edge < model_edge_count(function); edge++)
            if (model_edge(function, edge) != UNKNOWN)
                is_called[model_edge(function, edge)] = true;
    struct jumps jumps = {0};
    bool kept = true;
    FOR_EACH (function, cubin->functions)
        if (kept && reader->work_left >= 0 &&
            (is_called[function - cubin->functions.items] || has_site(&function->record)))
            kept = outline_function(reader, function, &jumps);
    free(jumps.list.items);
    free(is_called);
    return kept || fail_memory(reader->why);
}

bool outline_copy(const struct outline *from, struct outline *to) {
    *to = *from;
    to->steps = duplicate(from->steps, from->step_count * sizeof *from->steps);
    to->jumps = duplicate(from->jumps, from->jump_count * sizeof *from->jumps);
    return (to->steps || !to->step_count) && (to->jumps || !to->jump_count);
}
