#include "collectors/cubin/stalls/graph.h"

#include <stdlib.h>

#include "collectors/cubin/code/sites.h"
#include "collectors/cubin/sass/instruction.h"

static const struct function_record *record_of(const struct graph *graph, int function) {
    return &graph->kernel->functions.items[function];
}

static bool is_through_pointer(const struct call_record *call) {
    return call->kind == CALL_INDIRECT && call->callee == UNKNOWN;
}

bool graph_find(const struct graph *graph, int function, uint32_t offset, struct spot *spot) {
    if (function < 0 || (size_t)function >= graph->kernel->functions.count)
        return false;
    const struct function_record *record = record_of(graph, function);
    *spot = (struct spot){function, (offset - record->start_offset) / INSTRUCTION_BYTES};
    return offset >= record->start_offset && offset % INSTRUCTION_BYTES == 0 &&
           spot->step < record->outline.step_count;
}

static uint64_t address_of(const struct graph *graph, int function, uint32_t offset) {
    return (uint64_t)record_of(graph, function)->section << 32 | offset;
}

bool graph_find_before(const struct graph *graph, const struct pc_samples *at, struct spot *spot) {
    size_t count = graph->kernel->functions.count;
    if (at->function < 0 || (size_t)at->function >= count || at->offset < INSTRUCTION_BYTES)
        return false;
    uint32_t offset = at->offset - INSTRUCTION_BYTES;
    uint64_t address = address_of(graph, at->function, offset);
    size_t low = 0;
    for (size_t high = count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (graph->starts[middle].address <= address)
            low = middle;
        else
            high = middle;
    }
    int function = graph->starts[low].function;
    return address_of(graph, function, offset) == address &&
           graph_find(graph, function, offset, spot);
}

uint32_t graph_offset(const struct graph *graph, struct spot spot) {
    return record_of(graph, spot.function)->start_offset + spot.step * INSTRUCTION_BYTES;
}

static size_t jumps_before(const struct outline *outline, uint32_t step) {
    size_t low = 0;
    for (size_t high = outline->jump_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (outline->jumps[middle].to < step)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

size_t graph_jumps_to(const struct graph *graph, struct spot spot,
                      const struct outline_jump **first) {
    const struct outline *outline = &record_of(graph, spot.function)->outline;
    size_t start = jumps_before(outline, spot.step);
    if (start == outline->jump_count || outline->jumps[start].to != spot.step)
        return 0;
    *first = &outline->jumps[start];
    return jumps_before(outline, spot.step + 1) - start;
}

const struct call_record *graph_call_before(const struct graph *graph, struct spot spot) {
    return spot.step ? sites_call_at(record_of(graph, spot.function),
                                     graph_offset(graph, spot) - INSTRUCTION_BYTES)
                     : NULL;
}

size_t graph_callees(const struct graph *graph, const struct call_record *call, const int **first) {
    *first = is_through_pointer(call) ? graph->pointer_targets.items : &call->callee;
    return is_through_pointer(call) ? graph->pointer_targets.count : call->callee != UNKNOWN;
}

size_t graph_caller_count(const struct graph *graph, int function) {
    return graph->functions[function].callers.list.count +
           (record_of(graph, function)->address_taken ? graph->pointer_calls.list.count : 0);
}

struct spot graph_caller(const struct graph *graph, int function, size_t i) {
    const struct spots *named = &graph->functions[function].callers;
    return i < named->list.count ? named->list.items[i]
                                 : graph->pointer_calls.list.items[i - named->list.count];
}

static bool link_function(struct graph *graph, int function) {
    const struct function_record *record = record_of(graph, function);
    graph->starts[function] =
        (struct graph_start){address_of(graph, function, record->start_offset), function};
    graph->functions[function].first_step = graph->step_count;
    graph->step_count += record->outline.step_count;
    for (uint32_t step = 0; step < record->outline.step_count; step++)
        if (record->outline.steps[step].kind == STEP_RETURN &&
            !ARRAY_PUSH(graph->functions[function].returns.list, (struct spot){function, step}))
            return false;
    FOR_EACH (call, record->calls) {
        struct spots *calls = call->callee != UNKNOWN    ? &graph->functions[call->callee].callers
                              : is_through_pointer(call) ? &graph->pointer_calls
                                                         : NULL;
        struct spot spot;
        if (calls && graph_find(graph, function, call->offset, &spot) &&
            !ARRAY_PUSH(calls->list, spot))
            return false;
    }
    return !record->address_taken || ARRAY_PUSH(graph->pointer_targets, function);
}

/* The samples of a single instruction can be twice off its executions; a block's are close. */
static void average_blocks(const struct outline *outline, double *issued) {
    uint32_t jump = 0;
    double sum = 0;
    for (uint32_t start = 0, step = 0; step < outline->step_count; step++) {
        sum += issued[step];
        while (jump < outline->jump_count && outline->jumps[jump].to <= step)
            jump++;
        bool next_is_target = jump < outline->jump_count && outline->jumps[jump].to == step + 1;
        if (!outline->steps[step].ends_block && !next_is_target && step + 1 < outline->step_count)
            continue;
        double mean = sum / (step + 1 - start);
        for (; start <= step; start++)
            issued[start] = mean;
        sum = 0;
    }
}

static int compare_starts(const void *left, const void *right) {
    uint64_t a = ((const struct graph_start *)left)->address;
    uint64_t b = ((const struct graph_start *)right)->address;
    return (a > b) - (a < b);
}

bool graph_build(struct graph *graph, const struct kernel_record *kernel,
                 const struct pc_samples *samples, size_t count) {
    int functions = (int)kernel->functions.count;
    *graph =
        (struct graph){.kernel = kernel,
                       .functions = calloc(kernel->functions.count + 1, sizeof *graph->functions)};
    graph->starts = calloc(kernel->functions.count + 1, sizeof *graph->starts);
    bool built = graph->functions && graph->starts;
    for (int i = 0; built && i < functions; i++)
        built = link_function(graph, i);
    if (!built || !(graph->issued = calloc(graph->step_count + 1, sizeof *graph->issued)))
        return false;
    qsort(graph->starts, kernel->functions.count, sizeof *graph->starts, compare_starts);
    for (size_t i = 0; i < count; i++) {
        struct spot spot;
        if (graph_find_before(graph, &samples[i], &spot))
            graph->issued[graph_number(graph, spot)] += (double)samples[i].samples[STALL_SELECTED];
    }
    for (int i = 0; i < functions; i++)
        average_blocks(&record_of(graph, i)->outline,
                       graph->issued + graph->functions[i].first_step);
    return true;
}

void graph_clear(struct graph *graph) {
    for (size_t i = 0; graph->functions && i < graph->kernel->functions.count; i++) {
        free(graph->functions[i].callers.list.items);
        free(graph->functions[i].returns.list.items);
    }
    free(graph->functions);
    free(graph->starts);
    free(graph->issued);
    free(graph->pointer_calls.list.items);
    free(graph->pointer_targets.items);
}
