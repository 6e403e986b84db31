#include "collectors/cubin/code/flow.h"

#include <stdlib.h>

#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/file/attributes.h"
#include "collectors/cubin/sass/instruction.h"

/* The ways on from one instruction. */
struct exits {
    bool ends_block, falls_through;
    int64_t target;     /* Or UNKNOWN. */
    struct bytes table; /* 32-bit targets of an indirect branch. */
};

struct builder {
    struct reader *reader;
    const struct function *function;
    struct flow *flow;
};

/* Each entry is the branch's offset, a zero, a count, and that many targets. */
static struct bytes branch_table(const struct builder *builder, uint32_t offset) {
    struct bytes info = builder->function->info;
    if (!reader_spend(builder->reader, info.size / 4))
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

static struct exits exits_of(const struct builder *builder, uint32_t offset) {
    const struct function *function = builder->function;
    struct instruction instruction = instruction_at(function->code, offset);
    struct exits exits = {true, instruction_may_not_jump(instruction), UNKNOWN, {0}};
    int architecture = builder->reader->cubin->architecture;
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
        exits.table = branch_table(builder, offset);
        return exits;
    case OP_EXIT:
    case OP_RET:
        return exits;
    default:
        break;
    }
    return (struct exits){false, true, UNKNOWN, {0}};
}

static bool is_inside(const struct function_record *function, int64_t offset) {
    return offset >= function->start_offset && offset % INSTRUCTION_BYTES == 0 &&
           offset - function->start_offset < function->size_bytes;
}

static size_t exit_count(const struct exits *exits) {
    return 2 + exits->table.size / 4;
}

static int64_t exit_at(const struct exits *exits, uint32_t offset, size_t i) {
    if (i == 0)
        return exits->target;
    if (i == 1)
        return exits->falls_through ? (int64_t)offset + INSTRUCTION_BYTES : UNKNOWN;
    return bytes_word(exits->table, (i - 2) * 4);
}

static bool split_blocks(const struct builder *builder) {
    const struct function_record *function = &builder->function->record;
    uint32_t count = function->size_bytes / INSTRUCTION_BYTES;
    bool *starts = calloc(count + 1, sizeof *starts);
    if (!starts)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = function->start_offset + i * INSTRUCTION_BYTES;
        struct exits exits = exits_of(builder, offset);
        starts[i + 1] |= exits.ends_block;
        for (size_t j = 0; exits.ends_block && j < exit_count(&exits); j++) {
            int64_t next = exit_at(&exits, offset, j);
            if (is_inside(function, next))
                starts[(next - function->start_offset) / INSTRUCTION_BYTES] = true;
        }
    }
    struct block block = {.start = function->start_offset, .first_entry = UNKNOWN, .rank = UNKNOWN};
    bool split = true;
    for (uint32_t i = 1; split && i <= count; i++) {
        if (i < count && !starts[i])
            continue;
        block.end = function->start_offset + i * INSTRUCTION_BYTES;
        split = ARRAY_PUSH(builder->flow->blocks, block);
        block.start = block.end;
    }
    free(starts);
    return split;
}

const struct block *flow_block_at(const struct flow *flow, uint32_t offset) {
    size_t low = 0;
    for (size_t high = flow->blocks.count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (flow->blocks.items[middle].start <= offset)
            low = middle;
        else
            high = middle;
    }
    return &flow->blocks.items[low];
}

static bool link_blocks(const struct builder *builder) {
    struct flow *flow = builder->flow;
    FOR_EACH (block, flow->blocks) {
        uint32_t last = block->end - INSTRUCTION_BYTES;
        struct exits exits = exits_of(builder, last);
        block->first_edge = (uint32_t)flow->edges.count;
        for (size_t i = 0; i < exit_count(&exits); i++) {
            int64_t next = exit_at(&exits, last, i);
            if (is_inside(&builder->function->record, next) &&
                !ARRAY_PUSH(flow->edges,
                            (int)(flow_block_at(flow, (uint32_t)next) - flow->blocks.items)))
                return false;
        }
        block->edge_count = (uint32_t)flow->edges.count - block->first_edge;
    }
    return true;
}

/* Ranks the unranked blocks that `root` reaches, from `first_rank` on. Returns the next rank. */
static int rank_from(struct flow *flow, int root, int first_rank, int *stack, uint32_t *taken) {
    enum { SEEN = -2 };
    struct block *blocks = flow->blocks.items;
    int end = first_rank;
    int depth = 0;
    stack[depth++] = root;
    blocks[root].rank = SEEN;
    while (depth) {
        int top = stack[depth - 1];
        if (taken[top] == blocks[top].edge_count) {
            flow->order[end++] = stack[--depth];
            continue;
        }
        int next = flow->edges.items[blocks[top].first_edge + taken[top]++];
        if (blocks[next].rank == UNKNOWN) {
            blocks[next].rank = SEEN;
            stack[depth++] = next;
        }
    }
    for (int i = first_rank; i < end; i++) {
        blocks[flow->order[i]].rank = first_rank + end - 1 - i;
        blocks[flow->order[i]].root = root;
    }
    return end;
}

static bool rank_blocks(struct flow *flow) {
    size_t count = flow->blocks.count;
    flow->order = calloc(count + 1, sizeof *flow->order);
    int *stack = calloc(count + 1, sizeof *stack);
    uint32_t *taken = calloc(count + 1, sizeof *taken);
    bool ranked = flow->order && stack && taken;
    int rank = 0;
    for (size_t i = 0; ranked && i < count; i++)
        if (flow->blocks.items[i].rank == UNKNOWN)
            rank = rank_from(flow, (int)i, rank, stack, taken);
    for (size_t i = 0; ranked && i < count; i++)
        flow->order[flow->blocks.items[i].rank] = (int)i;
    free(stack);
    free(taken);
    return ranked;
}

static bool link_entries(struct flow *flow) {
    FOR_EACH (block, flow->blocks)
        for (uint32_t i = block->first_edge; i < block->first_edge + block->edge_count; i++) {
            struct block *to = &flow->blocks.items[flow->edges.items[i]];
            if (block->root != to->root) /* Unreached code closes no loop. */
                continue;
            if (!ARRAY_PUSH(flow->entries,
                            (struct entry){(int)(block - flow->blocks.items), to->first_entry}))
                return false;
            to->first_entry = (int)flow->entries.count - 1;
        }
    return true;
}

/* A loop is the blocks that lead back to `header` without passing a block ranked before it. */
static size_t deepen_loop(struct flow *flow, int header, int *members, int *seen_for) {
    struct block *blocks = flow->blocks.items;
    size_t count = 0;
    size_t steps = 0;
    bool closed = false;
    members[count++] = header;
    seen_for[header] = header + 1;
    for (size_t i = 0; i < count; i++) {
        for (const struct entry *entry = flow_entry(flow, blocks[members[i]].first_entry); entry;
             entry = flow_entry(flow, entry->next)) {
            steps++;
            if (blocks[entry->from].rank < blocks[header].rank)
                continue;
            closed = true;
            if (seen_for[entry->from] != header + 1) {
                seen_for[entry->from] = header + 1;
                members[count++] = entry->from;
            }
        }
    }
    for (size_t i = 0; closed && i < count; i++)
        if (blocks[members[i]].loop_depth < UINT8_MAX)
            blocks[members[i]].loop_depth++;
    return steps;
}

static bool find_loops(struct reader *reader, struct flow *flow) {
    size_t count = flow->blocks.count;
    int *space = calloc(2 * count + 1, sizeof *space);
    if (!space)
        return fail_memory(reader->why);
    bool found = true;
    for (size_t header = 0; found && header < count; header++)
        found = reader_spend(reader, deepen_loop(flow, (int)header, space, space + count));
    free(space);
    return found;
}

bool flow_build(struct reader *reader, const struct function *function, struct flow *flow) {
    *flow = (struct flow){0};
    struct builder builder = {reader, function, flow};
    if (!split_blocks(&builder) || !link_blocks(&builder) || !rank_blocks(flow) ||
        !link_entries(flow))
        return fail_memory(reader->why);
    return reader_spend(reader, flow->edges.count) && find_loops(reader, flow);
}

void flow_clear(struct flow *flow) {
    free(flow->blocks.items);
    free(flow->edges.items);
    free(flow->entries.items);
    free(flow->order);
}
