#include "collectors/cubin/stalls/producers.h"

#include <stdlib.h>

/* An instruction at whose end some barriers are still looked for. */
struct visit {
    struct spot spot;
    uint8_t barriers;
    /* The search came into this function through a return, so it goes on at that one call. */
    bool in_callee;
};

/* A call that the search passes with the barriers that it follows all through `callee`. */
struct crossing {
    struct visit call;
    int callee;
};

struct mark {
    uint32_t search_no;  /* The rest is stale unless this is the current one. */
    uint8_t followed[2]; /* Barriers, by in_callee. */
    bool is_found;
};

struct producers {
    const struct graph *graph;
    struct mark *marks; /* By number. */
    uint32_t search_no;
    size_t work, work_left;
    bool out_of_memory;
    ARRAY(struct visit) queue;
    ARRAY(struct crossing) crossings;
};

struct producers *producers_new(const struct graph *graph, size_t work) {
    struct producers *search = malloc(sizeof *search);
    if (!search)
        return NULL;
    *search = (struct producers){
        .graph = graph, .marks = calloc(graph->step_count + 1, sizeof(struct mark)), .work = work};
    if (search->marks)
        return search;
    free(search);
    return NULL;
}

void producers_free(struct producers *search) {
    if (!search)
        return;
    free(search->marks);
    free(search->queue.items);
    free(search->crossings.items);
    free(search);
}

static bool spend(struct producers *search) {
    if (!search->work_left)
        return false;
    search->work_left--;
    return true;
}

static struct mark *mark_of(const struct producers *search, struct spot spot) {
    struct mark *mark = &search->marks[graph_number(search->graph, spot)];
    if (mark->search_no != search->search_no)
        *mark = (struct mark){.search_no = search->search_no};
    return mark;
}

/* False once the work has run out. */
static bool reach(struct producers *search, struct spot spot, unsigned barriers, bool in_callee) {
    if (!spend(search))
        return false;
    struct mark *mark = mark_of(search, spot);
    struct visit visit = {spot, (uint8_t)(barriers & ~mark->followed[in_callee]), in_callee};
    mark->followed[in_callee] |= visit.barriers;
    if (visit.barriers && !ARRAY_PUSH(search->queue, visit))
        search->out_of_memory = true;
    return true;
}

/* Whatever set a barrier before a wait for it is done after that wait. */
static unsigned uncovered(struct outline_step step, unsigned barriers) {
    return step.kind == STEP_PARTIAL_WAIT ? barriers : barriers & ~(unsigned)step.waits;
}

static void enter_callees(struct producers *search, const struct call_record *call,
                          struct visit at_call) {
    const int *callees = NULL;
    size_t count = graph_callees(search->graph, call, &callees);
    bool may_skip = call->predicated || !count;
    for (size_t i = 0; i < count && spend(search); i++) {
        if (!search->graph->kernel->functions.items[callees[i]].outline.step_count) {
            may_skip = true;
            continue;
        }
        if (!ARRAY_PUSH(search->crossings, (struct crossing){at_call, callees[i]}))
            search->out_of_memory = true;
        FOR_EACH (spot, search->graph->functions[callees[i]].returns.list)
            if (!reach(search, *spot, at_call.barriers, true))
                break;
    }
    if (may_skip)
        reach(search, at_call.spot, at_call.barriers, at_call.in_callee);
}

/* Goes on to all that can run just before the instruction. */
static void step_back(struct producers *search, struct visit from) {
    const struct graph *graph = search->graph;
    int function = from.spot.function;
    if (from.spot.step) {
        struct visit before = from;
        before.spot.step--;
        const struct call_record *call = graph_call_before(graph, from.spot);
        if (call)
            enter_callees(search, call, before);
        else if (graph_step(graph, before.spot).falls_through)
            reach(search, before.spot, from.barriers, from.in_callee);
    } else if (!from.in_callee) {
        for (size_t i = 0; i < graph_caller_count(graph, function); i++)
            if (!reach(search, graph_caller(graph, function, i), from.barriers, false))
                break;
    }
    const struct outline_jump *jumps = NULL;
    size_t count = graph_jumps_to(graph, from.spot, &jumps);
    for (size_t i = 0; i < count; i++)
        if (!reach(search, (struct spot){function, jumps[i].from}, from.barriers, from.in_callee))
            break;
}

static void cross_calls(struct producers *search) {
    FOR_EACH (crossing, search->crossings) {
        struct spot entry = {crossing->callee, 0};
        unsigned through =
            uncovered(graph_step(search->graph, entry), mark_of(search, entry)->followed[true]);
        if (!reach(search, crossing->call.spot, crossing->call.barriers & through,
                   crossing->call.in_callee))
            break;
    }
}

bool producers_find(struct producers *search, struct spot waiter, struct spots *found) {
    search->search_no++;
    search->work_left = search->work;
    search->queue.count = search->crossings.count = found->list.count = 0;
    step_back(search, (struct visit){waiter, graph_step(search->graph, waiter).waits, false});
    for (size_t next = 0; !search->out_of_memory; next++) {
        if (next == search->queue.count)
            cross_calls(search);
        if (next == search->queue.count)
            break;
        struct visit visit = search->queue.items[next];
        struct outline_step step = graph_step(search->graph, visit.spot);
        struct mark *mark = mark_of(search, visit.spot);
        if ((1U << step.write_barrier | 1U << step.read_barrier) & visit.barriers &&
            !mark->is_found) {
            mark->is_found = true;
            search->out_of_memory |= !ARRAY_PUSH(found->list, visit.spot);
        }
        visit.barriers = (uint8_t)uncovered(step, visit.barriers);
        if (visit.barriers)
            step_back(search, visit);
    }
    return !search->out_of_memory;
}
