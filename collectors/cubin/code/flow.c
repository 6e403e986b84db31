#include "collectors/cubin/code/flow.h"

#include <stdlib.h>

#include "collectors/cubin/code/exits.h"
#include "collectors/cubin/sass/instruction.h"

struct builder {
    struct reader *reader;
    const struct function *function;
    struct flow *flow;
};

static bool split_blocks(const struct builder *builder) {
    const struct function_record *function = &builder->function->record;
    uint32_t count = function->size_bytes / INSTRUCTION_BYTES;
    bool *starts = calloc(count + 1, sizeof *starts);
    if (!starts)
        return false;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t offset = function->start_offset + i * INSTRUCTION_BYTES;
        struct exits exits = exits_of(builder->reader, builder->function, offset);
        starts[i + 1] |= exits.ends_block;
        for (size_t j = 0; exits.ends_block && j < exits_count(&exits); j++) {
            int64_t next = exits_at(&exits, offset, j);
            if (exits_is_inside(function, next))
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
        struct exits exits = exits_of(builder->reader, builder->function, last);
        block->first_edge = (uint32_t)flow->edges.count;
        for (size_t i = 0; i < exits_count(&exits); i++) {
            int64_t next = exits_at(&exits, last, i);
            if (exits_is_inside(&builder->function->record, next) &&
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
