/* Finds the spills that keep a value over a call, by the liveness of the frame's words. */
#include <stdlib.h>

#include "collectors/cubin/causes/rules.h"

/* A thread's stack is at most 512 kB. */
enum { MAX_FRAME_WORDS = 1 << 17 };

struct liveness {
    struct subject *subject;
    const struct flow *flow;
    int64_t lowest;   /* The offset of word 0. */
    size_t limbs;     /* The 64-bit numbers in one set of words. */
    uint64_t *inputs; /* A set for each block: the words that are live at its start. */
    uint64_t *live, *across;
    size_t *first_access, *first_call; /* For each block, and one past the last. */
};

static bool is_spill_slot(const struct subject *subject, size_t i) {
    return subject_access(subject, i)->cause == CAUSE_SPILL &&
           value_is_slot(subject->frame.accesses[i].address);
}

static size_t first_word(const struct liveness *liveness, size_t access) {
    return (size_t)(liveness->subject->frame.accesses[access].address.low - liveness->lowest) / 4;
}

static void step_back(const struct liveness *liveness, size_t i) {
    const struct access_record *access = subject_access(liveness->subject, i);
    if (!is_spill_slot(liveness->subject, i))
        return;
    for (size_t w = first_word(liveness, i), n = 0; n * 4 < access->width_bytes; w++, n++) {
        uint64_t bit = UINT64_C(1) << w % 64;
        /* A predicated store ends a life too: the reload is under the same condition. */
        liveness->live[w / 64] =
            access->is_store ? liveness->live[w / 64] & ~bit : liveness->live[w / 64] | bit;
    }
}

static void note_call(const struct liveness *liveness, struct call_record *call) {
    if (call->kind == CALL_HELPER)
        return;
    call->saved_bytes = 0;
    for (size_t i = 0; i < liveness->limbs; i++) {
        liveness->across[i] |= liveness->live[i];
        call->saved_bytes += 4 * __builtin_popcountll(liveness->live[i]);
    }
}

/* Says whether the block's input grew. */
static bool run_backward(const struct liveness *liveness, int index) {
    const struct block *block = &liveness->flow->blocks.items[index];
    const struct function_record *function = &liveness->subject->function->record;
    size_t set_bytes = liveness->limbs * sizeof(uint64_t);
    memset(liveness->live, 0, set_bytes);
    for (uint32_t e = 0; e < block->edge_count; e++) {
        size_t next = (size_t)liveness->flow->edges.items[block->first_edge + e];
        for (size_t i = 0; i < liveness->limbs; i++)
            liveness->live[i] |= liveness->inputs[next * liveness->limbs + i];
    }
    size_t access = liveness->first_access[index + 1];
    size_t call = liveness->first_call[index + 1];
    while (access > liveness->first_access[index] || call > liveness->first_call[index]) {
        if (call > liveness->first_call[index] &&
            (!access ||
             function->calls.items[call - 1].offset > function->accesses.items[access - 1].offset))
            note_call(liveness, &function->calls.items[--call]);
        else
            step_back(liveness, --access);
    }
    uint64_t *input = &liveness->inputs[(size_t)index * liveness->limbs];
    bool grew = memcmp(input, liveness->live, set_bytes) != 0;
    memcpy(input, liveness->live, set_bytes);
    return grew;
}

static bool solve(struct reader *reader, const struct liveness *liveness, size_t round_steps) {
    const struct flow *flow = liveness->flow;
    const struct function_record *function = &liveness->subject->function->record;
    size_t access = 0;
    size_t call = 0;
    for (size_t i = 0; i < flow->blocks.count; i++) {
        uint32_t end = flow->blocks.items[i].end;
        while (access < function->accesses.count && function->accesses.items[access].offset < end)
            access++;
        while (call < function->calls.count && function->calls.items[call].offset < end)
            call++;
        liveness->first_access[i + 1] = access;
        liveness->first_call[i + 1] = call;
    }
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t rank = flow->blocks.count; rank--;)
            grew |= run_backward(liveness, flow->order[rank]);
        if (!reader_spend(reader, round_steps))
            return false;
    }
    for (size_t i = 0; i < function->accesses.count; i++) {
        size_t word = is_spill_slot(liveness->subject, i) ? first_word(liveness, i) : 0;
        function->accesses.items[i].across_call =
            is_spill_slot(liveness->subject, i) && liveness->across[word / 64] >> word % 64 & 1;
    }
    return true;
}

bool rules_find_spills_across_calls(struct reader *reader, struct subject *subject,
                                    const struct flow *flow) {
    const struct function_record *function = &subject->function->record;
    struct region span = {INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        int64_t slot = subject->frame.accesses[i].address.low;
        if (is_spill_slot(subject, i))
            span = (struct region){slot < span.start ? slot : span.start,
                                   slot > span.end ? slot : span.end};
    }
    if (!function->calls.count || span.start > span.end ||
        span.end - span.start > (int64_t)MAX_FRAME_WORDS * 4)
        return true;

    size_t blocks = flow->blocks.count;
    size_t limbs = ((size_t)(span.end - span.start) / 4 + 4) / 64 + 1;
    size_t round_steps =
        (blocks + flow->edges.count + function->calls.count) * limbs + function->accesses.count;
    if (!reader_spend(reader, round_steps * 16))
        return false;
    uint64_t *sets = calloc((blocks + 2) * limbs, sizeof *sets);
    size_t *firsts = calloc(2 * (blocks + 1), sizeof *firsts);
    bool solved = (sets && firsts) || fail_memory(reader->why);
    if (solved) {
        struct liveness liveness = {subject,
                                    flow,
                                    span.start,
                                    limbs,
                                    sets,
                                    sets + blocks * limbs,
                                    sets + (blocks + 1) * limbs,
                                    firsts,
                                    firsts + blocks + 1};
        solved = solve(reader, &liveness, round_steps);
    }
    free(sets);
    free(firsts);
    return solved;
}
