#include "collectors/cubin/waits/waits.h"

#include <stdlib.h>

#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/waits/atomics.h"
#include "collectors/cubin/waits/influence.h"
#include "collectors/cubin/waits/polls.h"

enum {
    MAX_CALL_DEPTH = 128,
    /* One function's share of the limit on work, so that it leaves some for the others. */
    WORK_PER_BYTE = 256,
    WORK_FLOOR = 1 << 22,
};

static struct function *function_at(const struct program *program, int position) {
    return &program->reader->cubin->functions.items[position];
}

static unsigned polls_of_call(const struct program *program, const struct function *function,
                              const struct call_record *call) {
    if (call->callee != UNKNOWN)
        return program->states[call->callee].polls;
    if (call->kind == CALL_HELPER && !call->external_name) /* A subroutine inside `function`. */
        return program->states[function - function_at(program, 0)].polls;
    unsigned polls = 0;
    if (call->kind == CALL_INDIRECT && !reader_spend(program->reader, function->candidates.count))
        return POLL_CANDIDATES;
    FOR_EACH (candidate, function->candidates)
        if (call->kind == CALL_INDIRECT)
            polls |= program->states[*candidate].polls;
    return polls;
}

/* The kinds of poll in a stretch of code and its callees. */
static unsigned polls_between(const struct program *program, const struct function *function,
                              uint32_t start, uint32_t end) {
    unsigned polls = 0;
    for (uint32_t at = start; at < end; at += INSTRUCTION_BYTES) {
        struct instruction instruction = instruction_at(function->code, at);
        const struct call_record *call =
            instruction_may_call(instruction) ? sites_call_at(&function->record, at) : NULL;
        polls |= call ? polls_of_call(program, function, call)
                      : polls_of(instruction, program->reader->cubin->architecture);
    }
    return polls;
}

/* What a loop's atomics are used for. */
struct atomics {
    bool swap, count_up, count_down;
};

static struct atomics atomics_in(const struct program *program, int position,
                                 const struct body *loop) {
    const struct function *function = function_at(program, position);
    struct atomics atomics = {0};
    for (size_t i = 1; i < loop->nodes.count; i++) {
        const struct block *block = loop->nodes.items[i].block;
        for (uint32_t at = block->start; at < block->end; at += INSTRUCTION_BYTES) {
            int step = atomics_step(program->reader, function, &program->states[position].flow, at);
            atomics.swap |= instruction_is_swap(instruction_at(function->code, at));
            atomics.count_up |= step > 0;
            atomics.count_down |= step < 0;
        }
        reader_spend(program->reader, (block->end - block->start) / INSTRUCTION_BYTES);
    }
    return atomics;
}

static bool loop_can_wait(const struct program *program, int position, const struct body *loop,
                          unsigned polls) {
    bool can_leave = false;
    FOR_EACH (node, loop->nodes)
        can_leave |= node->can_leave;
    if (!can_leave)
        return true;
    struct atomics atomics =
        polls & POLL_ATOMIC ? atomics_in(program, position, loop) : (struct atomics){0};
    if (atomics.swap && atomics_is_update(program->reader, function_at(program, position), loop))
        return false;
    /* A loop that may give its ticket back may be a semaphore. */
    bool is_queue = atomics.count_up && !atomics.count_down;
    unsigned followed = polls & (POLL_FLAG | POLL_ATOMIC | (polls & POLL_FENCE ? POLL_PLAIN : 0));
    if ((followed && influence_reaches_exit(program, position, loop, followed, is_queue) != 0) ||
        (is_queue && influence_reaches_exit(program, position, loop, POLL_TICKET, true) != 0))
        return true;
    /* A sleep is harmless if it only slows a wait within the block or cluster. */
    return polls & POLL_SLEEP &&
           influence_reaches_exit(program, position, loop, POLL_SHARED, false) != 1;
}

static bool is_header(const struct flow *flow, const struct block *block) {
    for (const struct entry *entry = flow_entry(flow, block->first_entry); entry;
         entry = flow_entry(flow, entry->next))
        if (flow->blocks.items[entry->from].rank >= block->rank)
            return true;
    return false;
}

/* Judges the loop of `header`. If it cannot wait, its sleeps leave `polls`, which is by block. */
static bool header_can_wait(const struct program *program, int position, int header,
                            uint8_t *polls) {
    const struct flow *flow = &program->states[position].flow;
    struct body loop;
    bool can_wait =
        !body_build(program->reader, function_at(program, position), flow, header, &loop);
    unsigned in_loop = 0;
    for (size_t i = 1; !can_wait && loop.start != UNKNOWN && i < loop.nodes.count; i++) {
        uint8_t *of_block = &polls[loop.nodes.items[i].block - flow->blocks.items];
        in_loop |= *of_block;
        *of_block &= ~POLL_SLEEP;
    }
    if (in_loop & POLL_CANDIDATES)
        can_wait = loop_can_wait(program, position, &loop, in_loop);
    body_clear(&loop);
    return can_wait;
}

static bool has_waiting_loop(const struct program *program, int position) {
    const struct flow *flow = influence_flow(program, position);
    uint8_t *polls = flow ? calloc(flow->blocks.count + 1, sizeof *polls) : NULL;
    if (!polls)
        return true;
    unsigned in_loops = 0;
    for (size_t i = 0; i < flow->blocks.count; i++) {
        const struct block *block = &flow->blocks.items[i];
        polls[i] = (uint8_t)polls_between(program, function_at(program, position), block->start,
                                          block->end);
        in_loops |= block->loop_depth ? polls[i] : 0;
    }
    bool can_wait = false;
    /* Inner loops first. */
    for (size_t rank = flow->blocks.count; in_loops & POLL_CANDIDATES && !can_wait && rank--;)
        if (is_header(flow, &flow->blocks.items[flow->order[rank]]))
            can_wait = header_can_wait(program, position, flow->order[rank], polls);
    program->states[position].polls = 0;
    for (size_t i = 0; i < flow->blocks.count; i++)
        program->states[position].polls |= polls[i];
    free(polls);
    return can_wait || program->reader->work_left < 0;
}

/* Whether it calls code that is not in the cubin, other than the driver's and the compiler's. */
static bool calls_unseen_code(const struct function *function) {
    FOR_EACH (call, function->record.calls)
        if (call->callee == UNKNOWN && (call->kind == CALL_DIRECT || (call->kind == CALL_INDIRECT &&
                                                                      !function->candidates.count)))
            return true;
    return false;
}

static bool judge_within_share(const struct program *program, int position) {
    struct reader *reader = program->reader;
    int64_t share =
        WORK_FLOOR + WORK_PER_BYTE * (int64_t)function_at(program, position)->record.size_bytes;
    int64_t kept = reader->work_left > share ? reader->work_left - share : 0;
    reader->work_left -= kept;
    bool can_wait = has_waiting_loop(program, position);
    reader->work_left += kept;
    influence_release(&program->states[position]);
    return can_wait;
}

/* Judges a function after its callees. */
static void judge(const struct program *program, int position, int depth) {
    struct function_state *state = &program->states[position];
    struct function *function = function_at(program, position);
    state->is_recursive |= state->is_active;
    if (state->is_visited)
        return;
    state->is_visited = state->is_active = true;
    bool can_wait = depth == MAX_CALL_DEPTH || calls_unseen_code(function);
    for (size_t i = 0; !can_wait && i < model_edge_count(function); i++) {
        int callee = model_edge(function, i);
        if (callee != UNKNOWN) {
            judge(program, callee, depth + 1);
            can_wait = function_at(program, callee)->can_wait;
        }
    }
    const struct function_record *record = &function->record;
    if (!can_wait)
        state->polls = polls_between(program, function, record->start_offset,
                                     record->start_offset + record->size_bytes);
    /* Recursion is a loop too. */
    if (state->polls & POLL_CANDIDATES)
        can_wait = state->is_recursive || judge_within_share(program, position);
    function->can_wait = can_wait;
    state->is_active = false;
}

void waits_find(const struct reader *reader) {
    struct reason ignored;
    struct reader own = *reader;
    own.why = &ignored;
    size_t count = reader->cubin->functions.count;
    struct program program = {&own, calloc(count + 1, sizeof(struct function_state))};
    for (size_t i = 0; i < count; i++) {
        if (program.states)
            judge(&program, (int)i, 0);
        else
            function_at(&program, (int)i)->can_wait = true;
    }
    for (size_t i = 0; program.states && i < count; i++)
        influence_release(&program.states[i]);
    free(program.states);
}
