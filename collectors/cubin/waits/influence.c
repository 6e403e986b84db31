#include "collectors/cubin/waits/influence.h"

#include <stdlib.h>

#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/sass/operands.h"
#include "collectors/cubin/waits/atomics.h"
#include "collectors/cubin/waits/polls.h"

enum {
    /* After the places come the words of the stack that hold spills and saves. */
    SET_SIZE = 1024,
    FIRST_SLOT = PLACE_COUNT,
    LOOP_FRAME = FIRST_SLOT + 192, /* Where the loop's frame starts; its callees' are below. */
    MAX_CALL_DEPTH = 16,
    /* The registers in which the driver's functions take arguments and return results. */
    FIRST_ARGUMENT = 4,
    ARGUMENT_COUNT = 12,
};

/* The places whose values depend on a poll. */
struct set {
    uint64_t words[SET_SIZE / 64];
};

static bool set_has(const struct set *set, struct span span) {
    for (unsigned i = span.first; i < (unsigned)span.first + span.count; i++)
        if (set->words[i / 64] >> i % 64 & 1)
            return true;
    return false;
}

static void set_put(struct set *set, struct span span, bool value) {
    for (unsigned i = span.first; i < (unsigned)span.first + span.count; i++)
        set->words[i / 64] = (set->words[i / 64] & ~(UINT64_C(1) << i % 64)) | (uint64_t)value
                                                                                   << i % 64;
}

/* Says whether `into` grew. */
static bool set_join(struct set *into, const struct set *from) {
    uint64_t added = 0;
    for (size_t i = 0; i < COUNT_OF(into->words); i++) {
        added |= from->words[i] & ~into->words[i];
        into->words[i] |= from->words[i];
    }
    return added;
}

static bool set_is_empty(const struct set *set) {
    return !set_join(&(struct set){0}, set);
}

/* One pass over a loop, or over a callee for one call. */
struct walk {
    const struct program *program;
    unsigned polls;
    bool is_queue;
    int position;
    const struct function *function;
    const struct body *body;
    int depth;
    int64_t frame; /* The place of the word that R1 points to. */
};

/* A walk stops at the first result that is not CLEAR. */
enum result { UNSURE = UNKNOWN, CLEAR, REACHES_EXIT };

static enum result walk_body(const struct walk *walk, struct set *set, bool controlled);

static bool has_unknown_targets(const struct function *function, const struct flow *flow) {
    enum { JMP = 0x14a, JMX = 0x14c, JMXU = 0x159 };
    FOR_EACH (block, flow->blocks) {
        for (uint32_t at = block->start; at < block->end; at += INSTRUCTION_BYTES) {
            unsigned opcode = instruction_opcode(instruction_at(function->code, at));
            if (opcode == JMP || opcode == JMX || opcode == JMXU)
                return true;
        }
        struct instruction last = instruction_at(function->code, block->end - INSTRUCTION_BYTES);
        unsigned opcode = instruction_opcode(last);
        if ((opcode == OP_BRX || opcode == OP_BRXU || opcode == OP_BRA) &&
            block->edge_count <= instruction_may_not_jump(last))
            return true;
    }
    return false;
}

const struct flow *influence_flow(const struct program *program, int function) {
    struct function_state *state = &program->states[function];
    const struct function *code = &program->reader->cubin->functions.items[function];
    if (state->has_flow)
        return &state->flow;
    state->has_flow = reader_spend(program->reader, code->record.size_bytes) &&
                      flow_build(program->reader, code, &state->flow) &&
                      !has_unknown_targets(code, &state->flow);
    if (!state->has_flow)
        influence_release(state);
    return state->has_flow ? &state->flow : NULL;
}

void influence_release(struct function_state *state) {
    flow_clear(&state->flow);
    body_clear(&state->body);
    state->flow = (struct flow){0};
    state->body = (struct body){0};
    state->has_flow = state->has_body = false;
}

static enum result walk_callee(const struct walk *caller, int position, struct set *set,
                               bool controlled) {
    const struct program *program = caller->program;
    struct function_state *state = &program->states[position];
    if (!controlled && !(state->polls & caller->polls) && set_is_empty(set))
        return CLEAR;
    struct walk walk = *caller;
    walk.position = position;
    walk.function = &program->reader->cubin->functions.items[position];
    walk.body = &state->body;
    walk.frame -= walk.function->record.frame_bytes / 4;
    if (++walk.depth > MAX_CALL_DEPTH || state->is_recursive || !influence_flow(program, position))
        return UNSURE;
    if (!state->has_body) {
        body_clear(&state->body);
        state->has_body =
            body_build(program->reader, walk.function, &state->flow, UNKNOWN, &state->body);
        if (!state->has_body)
            return UNSURE;
    }
    if (state->body.start == UNKNOWN) /* It never returns. */
        return controlled ? REACHES_EXIT : CLEAR;
    return walk_body(&walk, set, controlled);
}

static enum result walk_call(const struct walk *walk, const struct call_record *call,
                             struct set *set, bool controlled) {
    if (call->external_name) {
        const struct span arguments = {FIRST_ARGUMENT, ARGUMENT_COUNT};
        set_put(set, arguments, controlled || set_has(set, arguments));
        return CLEAR;
    }
    if (call->callee == UNKNOWN && call->kind != CALL_INDIRECT) /* A subroutine without a symbol. */
        return UNSURE;
    const struct set before = *set;
    if (!call->predicated)
        *set = (struct set){0};
    size_t count = call->callee == UNKNOWN ? walk->function->candidates.count : 1;
    enum result result = CLEAR;
    for (size_t i = 0; result == CLEAR && i < count; i++) {
        struct set after = before;
        int callee = call->callee == UNKNOWN ? walk->function->candidates.items[i] : call->callee;
        result = reader_spend(walk->program->reader, INSTRUCTION_BYTES)
                     ? walk_callee(walk, callee, &after, controlled)
                     : UNSURE;
        set_join(set, &after);
    }
    return result;
}

static bool is_polled(const struct walk *walk, uint32_t offset, struct instruction instruction) {
    struct reader *reader = walk->program->reader;
    unsigned poll = polls_of(instruction, reader->cubin->architecture);
    if (poll == POLL_ATOMIC && walk->is_queue && !walk->depth &&
        atomics_step(reader, walk->function, &walk->program->states[walk->position].flow, offset) >
            0)
        poll = POLL_TICKET;
    return poll & walk->polls;
}

/* Follows a spill, a save or a reload word by word. False for any other instruction. */
static bool move_slots(const struct walk *walk, uint32_t offset, struct instruction instruction,
                       const struct operands *operands, struct set *set, bool controlled) {
    unsigned opcode = instruction_opcode(instruction);
    if (opcode != OP_LDL && opcode != OP_STL)
        return false;
    const struct access_record *access = sites_access_at(&walk->function->record, offset);
    if (!access || (access->cause != CAUSE_SPILL && access->cause != CAUSE_CALL_SAVE))
        return false;
    struct span data = access->is_store ? operands->reads[READ_B] : operands->writes[WRITE_RESULT];
    int words = (access->width_bytes + 3) / 4;
    int64_t slot = walk->frame + instruction_signed(instruction, 40, 24) / 4;
    bool is_known = operands->reads[READ_A].first == STACK_POINTER &&
                    !operands->reads[READ_UNIFORM].count && !walk->function->has_dynamic_stack &&
                    slot >= FIRST_SLOT && slot + words <= SET_SIZE;
    /* A restored register is what it was, whether or not the call was made. */
    bool decided = controlled && access->cause == CAUSE_SPILL;
    bool replaces = !instruction_predicated(instruction) && access->width_bytes >= 4;
    for (int i = 0; i < words; i++) {
        struct span word = {(uint16_t)(data.first + i), i < data.count};
        struct span slots = is_known ? (struct span){(uint16_t)(slot + i), 1}
                                     : (struct span){FIRST_SLOT, SET_SIZE - FIRST_SLOT};
        bool depends = decided || set_has(set, access->is_store ? word : slots);
        if (depends || (replaces && (is_known || !access->is_store)))
            set_put(set, access->is_store ? slots : word, depends);
    }
    return true;
}

/* Takes `set` past one instruction, and says in `depends` whether what it does depends on a poll.
 */
static enum result step(const struct walk *walk, uint32_t offset, struct set *set, bool controlled,
                        bool *depends) {
    int architecture = walk->program->reader->cubin->architecture;
    struct instruction instruction = instruction_at(walk->function->code, offset);
    struct operands operands = operands_of(instruction, architecture);
    if (polls_is_read_only(instruction, architecture))
        operands.reads[READ_MEMORY].count = 0;
    /* A swap stores what it has just read. That is no news to the loop's plain loads. */
    if (instruction_is_swap(instruction) && !(walk->polls & POLL_FLAG))
        operands.writes[WRITE_MEMORY].count = 0;
    *depends = controlled = controlled || set_has(set, operands.guard);
    for (int i = 0; i < READS; i++)
        *depends |= set_has(set, operands.reads[i]);
    if (!operands.known)
        return *depends ? UNSURE : CLEAR;
    const struct call_record *call =
        instruction_may_call(instruction) ? sites_call_at(&walk->function->record, offset) : NULL;
    if (call)
        return walk_call(walk, call, set, *depends);
    if (move_slots(walk, offset, instruction, &operands, set, controlled))
        return CLEAR;
    bool polled = is_polled(walk, offset, instruction);
    bool replaces = !instruction_predicated(instruction) && !operands.partial;
    for (int i = 0; i < WRITES; i++) {
        /* A global atomic's predicate says only which memory its address is in. */
        bool is_polled_value =
            polled && i != WRITE_MEMORY && (i != WRITE_P81 || walk->polls == POLL_SHARED);
        if (*depends || is_polled_value || (replaces && i != WRITE_MEMORY))
            set_put(set, operands.writes[i], *depends || is_polled_value);
    }
    set_put(set, (struct span){STACK_POINTER, 1}, false);
    return CLEAR;
}

/* For each predicate that compares a ticket with a bound, what it is once the ticket is large. */
struct limits {
    uint8_t known, holds;
};

static void note_limit(const struct walk *walk, uint32_t offset, const struct set *set,
                       struct limits *limits) {
    struct instruction instruction = instruction_at(walk->function->code, offset);
    struct operands operands = operands_of(instruction, walk->program->reader->cubin->architecture);
    for (int i = WRITE_P81; i <= WRITE_P84; i++)
        for (unsigned j = 0; j < ALWAYS; j++)
            if (span_holds(operands.writes[i], PLACE_PREDICATES + j) || !operands.known ||
                sites_call_at(&walk->function->record, offset))
                limits->known &= (uint8_t) ~(1U << j);
    bool is_left = set_has(set, operands.reads[READ_A]);
    unsigned test = instruction_bits(instruction, 76, 3) & TEST_UNEQUAL;
    if (instruction_opcode(instruction) != OP_ISETP || instruction_predicated(instruction) ||
        instruction_bits(instruction, 87, 4) != ALWAYS || instruction_bits(instruction, 74, 2) ||
        is_left == set_has(set, operands.reads[READ_B]) || test == 0 || test == TEST_UNEQUAL)
        return;
    uint8_t bit = (uint8_t)(1U << instruction_bits(instruction, 81, 3));
    limits->known |= bit;
    limits->holds = (limits->holds & ~bit) | (is_left == (test == TEST_GREATER) ? bit : 0);
}

static bool leaves_at_limit(const struct walk *walk, const struct node *node,
                            struct limits limits) {
    struct instruction last =
        instruction_at(walk->function->code, node->block->end - INSTRUCTION_BYTES);
    unsigned guard = instruction_bits(last, 12, 3);
    bool jumps = (limits.holds >> guard & 1) != instruction_bits(last, 15, 1);
    return guard != ALWAYS && limits.known >> guard & 1 && node->edge_count == 1 &&
           instruction_bits(last, 87, 4) == ALWAYS &&
           jumps != body_stays_by_jumping(walk->body, node);
}

/* The offset of the first poll or call in `block`, or its end. */
static uint32_t first_poll(const struct walk *walk, const struct block *block) {
    unsigned polls = walk->polls == POLL_TICKET ? POLL_ATOMIC : walk->polls;
    uint32_t at = block->start;
    for (; at < block->end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(walk->function->code, at);
        if (instruction_may_call(instruction) ||
            polls_of(instruction, walk->program->reader->cubin->architecture) & polls)
            break;
    }
    return at;
}

/* Takes `set` through a node, and says in `decides` whether its last branch depends on a poll. */
static enum result walk_node(const struct walk *walk, const struct node *node, struct set *set,
                             bool controlled, bool *decides) {
    const struct block *block = node->block;
    if (!reader_spend(walk->program->reader, block->end - block->start))
        return UNSURE;
    struct limits limits = {0};
    enum result result = CLEAR;
    uint32_t start = controlled || !set_is_empty(set) ? block->start : first_poll(walk, block);
    for (uint32_t at = start; result == CLEAR && at < block->end; at += INSTRUCTION_BYTES) {
        if (walk->polls == POLL_TICKET && node->can_leave && !walk->depth)
            note_limit(walk, at, set, &limits);
        result = step(walk, at, set, controlled, decides);
    }
    if (result == CLEAR && node->can_leave && *decides &&
        (controlled || !leaves_at_limit(walk, node, limits)))
        return REACHES_EXIT;
    return result;
}

/* What is known at the start of a node. */
struct node_state {
    struct set set;
    bool is_reached, is_due, was_controlled, has_decided;
};

static void propagate(struct node_state *to, const struct set *set) {
    to->is_due |= set_join(&to->set, set) || !to->is_reached;
    to->is_reached = true;
}

/* Visits the nodes that are due, once each. */
static enum result visit_due_nodes(const struct walk *walk, struct node_state *states,
                                   bool *controlled, bool *progressed) {
    const struct body *body = walk->body;
    for (size_t position = 0; position < body->nodes.count - 1; position++) {
        int i = body->order[position].node;
        struct node_state *state = &states[i];
        if (!state->is_due && (!state->is_reached || state->was_controlled == controlled[i]))
            continue;
        *progressed = true;
        state->is_due = false;
        state->was_controlled = controlled[i];
        const struct node *node = &body->nodes.items[i];
        struct set set = state->set;
        bool decides = false;
        enum result result = walk_node(walk, node, &set, controlled[i], &decides);
        if (result != CLEAR)
            return result;
        for (uint32_t edge = 0; edge < node->edge_count; edge++) {
            int next = body->edges.items[node->first_edge + edge];
            propagate(&states[next == BODY_END && !walk->depth ? body->start : next], &set);
        }
        /* What a controlled branch decides about is controlled already. */
        bool is_new = decides && node->edge_count > 1 && !controlled[i] && !state->has_decided;
        state->has_decided |= is_new;
        if (!reader_spend(walk->program->reader, 4 * (size_t)node->edge_count) ||
            (is_new && !body_mark_controlled(walk->program->reader, body, i, controlled)))
            return UNSURE;
    }
    return CLEAR;
}

/* Takes `set` from the start of the body to its end. */
static enum result walk_body(const struct walk *walk, struct set *set, bool controlled) {
    size_t count = walk->body->nodes.count;
    struct node_state *states = calloc(count, sizeof *states);
    bool *marks = malloc(count * sizeof *marks);
    enum result result = states && marks ? CLEAR : UNSURE;
    if (result == CLEAR) {
        memset(marks, controlled, count * sizeof *marks);
        propagate(&states[walk->body->start], set);
    }
    for (bool progressed = true; result == CLEAR && progressed;) {
        progressed = false;
        result = reader_spend(walk->program->reader, count)
                     ? visit_due_nodes(walk, states, marks, &progressed)
                     : UNSURE;
    }
    if (result == CLEAR)
        *set = states[BODY_END].set;
    free(states);
    free(marks);
    return result;
}

int influence_reaches_exit(const struct program *program, int function, const struct body *loop,
                           unsigned polls, bool is_queue) {
    struct walk walk = {.program = program,
                        .polls = polls,
                        .is_queue = is_queue,
                        .position = function,
                        .function = &program->reader->cubin->functions.items[function],
                        .body = loop,
                        .frame = LOOP_FRAME};
    return walk_body(&walk, &(struct set){0}, false);
}
