#include "collectors/cubin/code/pressure.h"

#include <stdlib.h>

#include "collectors/cubin/code/flow.h"
#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/sass/operands.h"

enum { LIMBS = 4 };

/* A bit for each of R0 to R254. */
struct set {
    uint64_t limbs[LIMBS];
};

/* What a block reads before it writes it, what it writes, and what is live at its start. */
struct block_sets {
    struct set read, written, live;
};

struct search {
    struct reader reader;
    int *peaks; /* For each function, the most live registers; 0 until that is worked out. */
    bool lacks_memory;
};

static void put_span(struct set *set, struct span span, bool is_in) {
    for (unsigned i = span.first; i < span.first + span.count && i < ZERO_REGISTER; i++) {
        uint64_t bit = UINT64_C(1) << i % 64;
        set->limbs[i / 64] = is_in ? set->limbs[i / 64] | bit : set->limbs[i / 64] & ~bit;
    }
}

static int count_of(const struct set *set) {
    int count = 0;
    for (int i = 0; i < LIMBS; i++)
        count += __builtin_popcountll(set->limbs[i]);
    return count;
}

/* A predicated write ends a life too. Otherwise each temporary of a predicated stretch would seem
 * live all around its loop. */
static void step_back(struct set *live, struct set *written, struct instruction instruction,
                      int architecture) {
    struct operands operands = operands_of(instruction, architecture);
    if (!operands.known)
        return;
    for (int i = 0; i < WRITES; i++) {
        put_span(live, operands.writes[i], false);
        put_span(written, operands.writes[i], true);
    }
    for (int i = 0; i < READS; i++)
        put_span(live, operands.reads[i], true);
}

static struct set live_after(const struct flow *flow, const struct block_sets *sets, size_t index) {
    const struct block *block = &flow->blocks.items[index];
    struct set live = {0};
    for (uint32_t edge = 0; edge < block->edge_count; edge++)
        for (int i = 0; i < LIMBS; i++)
            live.limbs[i] |= sets[flow->edges.items[block->first_edge + edge]].live.limbs[i];
    return live;
}

static bool solve(struct reader *reader, const struct function *function, const struct flow *flow,
                  struct block_sets *sets) {
    for (size_t i = 0; i < flow->blocks.count; i++)
        for (uint32_t at = flow->blocks.items[i].end; at > flow->blocks.items[i].start;) {
            at -= INSTRUCTION_BYTES;
            step_back(&sets[i].read, &sets[i].written, instruction_at(function->code, at),
                      reader->cubin->architecture);
        }
    for (bool grew = true; grew;) {
        if (!reader_spend(reader, (flow->blocks.count + flow->edges.count) * LIMBS))
            return false;
        grew = false;
        for (size_t rank = flow->blocks.count; rank--;) {
            struct block_sets *own = &sets[flow->order[rank]];
            struct set live = live_after(flow, sets, (size_t)flow->order[rank]);
            for (int i = 0; i < LIMBS; i++)
                live.limbs[i] = (live.limbs[i] & ~own->written.limbs[i]) | own->read.limbs[i];
            grew |= memcmp(&live, &own->live, sizeof live) != 0;
            own->live = live;
        }
    }
    return true;
}

/* Gives each call what is live over it, and returns the function's peak. */
static int count_live(const struct function *function, const struct flow *flow,
                      const struct block_sets *sets, int architecture) {
    int peak = 1;
    for (size_t i = 0; i < flow->blocks.count; i++) {
        struct set live = live_after(flow, sets, i);
        struct set written = {0};
        for (uint32_t at = flow->blocks.items[i].end; at > flow->blocks.items[i].start;) {
            at -= INSTRUCTION_BYTES;
            struct instruction instruction = instruction_at(function->code, at);
            struct call_record *call =
                instruction_may_call(instruction) ? sites_call_at(&function->record, at) : NULL;
            int count = count_of(&live);
            if (call && call->saved_bytes)
                call->needed_registers = count + call->saved_bytes / 4;
            peak = count > peak ? count : peak;
            step_back(&live, &written, instruction, architecture);
        }
    }
    return peak;
}

/* 0 past the limit on work, or without memory. */
static int peak_of(struct search *search, int position) {
    struct reader *reader = &search->reader;
    const struct function *function = &reader->cubin->functions.items[position];
    if (search->peaks[position] || !reader_spend(reader, function->record.size_bytes))
        return search->peaks[position];
    struct flow flow;
    struct block_sets *sets = NULL;
    if (flow_build(reader, function, &flow))
        sets = calloc(flow.blocks.count + 1, sizeof *sets);
    if (sets && solve(reader, function, &flow, sets))
        search->peaks[position] = count_live(function, &flow, sets, reader->cubin->architecture);
    search->lacks_memory |= !sets && reader->work_left >= 0;
    free(sets);
    flow_clear(&flow);
    return search->peaks[position];
}

bool pressure_find(const struct reader *reader) {
    const struct cubin *cubin = reader->cubin;
    struct search search = {*reader, calloc(cubin->functions.count + 1, sizeof(int)), false};
    if (!search.peaks)
        return fail_memory(reader->why);
    FOR_EACH (function, cubin->functions)
        FOR_EACH (call, function->record.calls) {
            if (!call->saved_bytes)
                continue;
            bool is_known = peak_of(&search, (int)(function - cubin->functions.items));
            int callee_peak = call->callee == UNKNOWN ? 0 : peak_of(&search, call->callee);
            is_known &= call->callee == UNKNOWN || callee_peak;
            call->needed_registers = is_known ? call->needed_registers + callee_peak : 0;
        }
    free(search.peaks);
    return !search.lacks_memory || fail_memory(reader->why);
}
