#include "collectors/cubin/waits/body.h"

#include <stdlib.h>

#include "collectors/cubin/sass/instruction.h"

struct builder {
    const struct function *function;
    const struct flow *flow;
    int header;
    struct body *body;
    int *node_of; /* By block; 0 outside the body. */
};

static struct instruction last_of(const struct builder *builder, const struct block *block) {
    return instruction_at(builder->function->code, block->end - INSTRUCTION_BYTES);
}

static bool returns(const struct builder *builder, const struct block *block) {
    return builder->header == UNKNOWN && instruction_opcode(last_of(builder, block)) == OP_RET;
}

static bool add_node(const struct builder *builder, int position) {
    const struct block *blocks = builder->flow->blocks.items;
    if (builder->node_of[position] ||
        (builder->header != UNKNOWN && blocks[position].rank < blocks[builder->header].rank))
        return true;
    builder->node_of[position] = (int)builder->body->nodes.count;
    return ARRAY_PUSH(builder->body->nodes,
                      (struct node){.block = &blocks[position], .rejoin = UNKNOWN});
}

static bool add_predecessors(const struct builder *builder, const struct block *block) {
    for (const struct entry *entry = flow_entry(builder->flow, block->first_entry); entry;
         entry = flow_entry(builder->flow, entry->next))
        if (!add_node(builder, entry->from))
            return false;
    return true;
}

/* Goes backwards from the end, so every node has a successor that comes before it. */
static bool add_nodes(const struct builder *builder) {
    const struct flow *flow = builder->flow;
    struct body *body = builder->body;
    const struct block *header =
        builder->header == UNKNOWN ? NULL : &flow->blocks.items[builder->header];
    bool added = ARRAY_PUSH(body->nodes, (struct node){.rejoin = BODY_END}) &&
                 (!header || add_predecessors(builder, header));
    for (size_t i = 0; added && !header && i < flow->blocks.count; i++)
        if (returns(builder, &flow->blocks.items[i]))
            added = add_node(builder, (int)i);
    for (size_t i = 1; added && i < body->nodes.count; i++)
        if (body->nodes.items[i].block != header)
            added = add_predecessors(builder, body->nodes.items[i].block);
    return added;
}

static bool link_node(const struct builder *builder, struct node *node) {
    struct body *body = builder->body;
    unsigned opcode = instruction_opcode(last_of(builder, node->block));
    bool ends = returns(builder, node->block);
    node->first_edge = (uint32_t)body->edges.count;
    node->can_leave = opcode == OP_EXIT || (opcode == OP_RET && !ends);
    bool linked = !ends || ARRAY_PUSH(body->edges, BODY_END);
    for (uint32_t i = 0; linked && i < node->block->edge_count; i++) {
        int to = builder->flow->edges.items[node->block->first_edge + i];
        if (builder->node_of[to])
            linked =
                ARRAY_PUSH(body->edges, to == builder->header ? BODY_END : builder->node_of[to]);
        else
            node->can_leave = true;
    }
    node->edge_count = (uint32_t)body->edges.count - node->first_edge;
    return linked;
}

/* The first node that all of `node`'s successors lead through, as far as that is known yet. */
static int common_rejoin(const struct body *body, const struct node *node, size_t *steps) {
    const struct node *nodes = body->nodes.items;
    int common = UNKNOWN;
    for (uint32_t i = 0; i < node->edge_count; i++, ++*steps) {
        int next = body->edges.items[node->first_edge + i];
        if (nodes[next].rejoin == UNKNOWN)
            continue;
        for (; common != UNKNOWN && common != next; ++*steps) {
            if (common > next)
                common = nodes[common].rejoin;
            else
                next = nodes[next].rejoin;
        }
        common = next;
    }
    return common;
}

static bool find_rejoins(struct reader *reader, struct body *body) {
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t i = 1; i < body->nodes.count; i++) {
            struct node *node = &body->nodes.items[i];
            size_t steps = 1;
            int rejoin = common_rejoin(body, node, &steps);
            if (!reader_spend(reader, steps))
                return false;
            changed |= rejoin != node->rejoin;
            node->rejoin = rejoin;
        }
    }
    return true;
}

static int compare_ranks(const void *left, const void *right) {
    return ((const struct ranked_node *)left)->rank - ((const struct ranked_node *)right)->rank;
}

static bool order_nodes(struct body *body) {
    body->order = calloc(body->nodes.count, sizeof *body->order);
    if (!body->order)
        return false;
    for (size_t i = 1; i < body->nodes.count; i++)
        body->order[i - 1] = (struct ranked_node){body->nodes.items[i].block->rank, (int)i};
    qsort(body->order, body->nodes.count - 1, sizeof *body->order, compare_ranks);
    return true;
}

bool body_build(struct reader *reader, const struct function *function, const struct flow *flow,
                int header, struct body *body) {
    *body = (struct body){.start = UNKNOWN};
    struct builder builder = {function, flow, header, body,
                              calloc(flow->blocks.count + 1, sizeof(int))};
    bool built = builder.node_of && add_nodes(&builder);
    int start = built ? builder.node_of[header == UNKNOWN ? 0 : header] : 0;
    for (size_t i = 1; built && start && i < body->nodes.count; i++)
        built = link_node(&builder, &body->nodes.items[i]);
    free(builder.node_of);
    if (!built || !order_nodes(body))
        return fail_memory(reader->why);
    if (start)
        body->start = start;
    return reader_spend(reader, flow->blocks.count / 16 + body->nodes.count + body->edges.count) &&
           (!start || find_rejoins(reader, body));
}

void body_clear(struct body *body) {
    free(body->nodes.items);
    free(body->edges.items);
    free(body->order);
}

bool body_stays_by_jumping(const struct body *body, const struct node *node) {
    int next = body->edges.items[node->first_edge];
    return body->nodes.items[next == BODY_END ? body->start : next].block->start !=
           node->block->end;
}

bool body_mark_controlled(struct reader *reader, const struct body *body, int branch, bool *marks) {
    const struct node *nodes = body->nodes.items;
    int *found = calloc(2 * body->nodes.count + 1, sizeof *found);
    if (!found)
        return fail_memory(reader->why);
    int *seen = found + body->nodes.count + 1;
    size_t count = 0;
    size_t steps = body->nodes.count / 16;
    found[count++] = branch;
    seen[BODY_END] = seen[nodes[branch].rejoin] = true;
    for (size_t i = 0; i < count; i++)
        for (uint32_t edge = 0; edge < nodes[found[i]].edge_count; edge++, steps++) {
            int next = body->edges.items[nodes[found[i]].first_edge + edge];
            if (!seen[next])
                seen[found[count++] = next] = marks[next] = true;
        }
    free(found);
    return reader_spend(reader, steps);
}
