/* Copies one kernel, with all that it can reach, out of a cubin, and sums it up. */
#include <stdio.h>
#include <stdlib.h>

#include "collectors/cubin/code/model.h"
#include "collectors/cubin/code/outline.h"
#include "collectors/cubin/cubin.h"

enum { MAX_REGISTERS = 255, REGISTER_GRANULE = 8 };

/* One pointer in NCCL can reach 380,000 accesses. Past this many, pointers are not followed. */
enum { MAX_SITES_THROUGH_POINTERS = 100000 };

/* The functions that a kernel reaches, in the order found. */
struct reach {
    const struct cubin *cubin;
    bool ignores_candidates;
    ARRAY(int) order;
    int *number; /* By position in the cubin: 1 + position in `order`, or 0. */
};

static size_t edge_count(const struct reach *reach, const struct function *function) {
    return reach->ignores_candidates ? function->record.calls.count : model_edge_count(function);
}

static bool visit(struct reach *reach, int position) {
    if (position == UNKNOWN || reach->number[position])
        return true;
    reach->number[position] = (int)reach->order.count + 1;
    return ARRAY_PUSH(reach->order, position);
}

static const struct function *reached(const struct reach *reach, size_t i) {
    return &reach->cubin->functions.items[reach->order.items[i]];
}

static bool find_reach(struct reach *reach, int kernel) {
    size_t sites = 0;
    bool has_candidates = false;
    reach->number[kernel] = 1;
    bool found = ARRAY_PUSH(reach->order, kernel);
    for (size_t i = 0; found && i < reach->order.count; i++) {
        const struct function *function = reached(reach, i);
        found = visit(reach, function->record.section_owner);
        for (size_t edge = 0; found && edge < edge_count(reach, function); edge++)
            found = visit(reach, model_edge(function, edge));
        sites += function->record.accesses.count;
        has_candidates |= function->candidates.count > 0;
    }
    if (!found || !has_candidates || reach->ignores_candidates ||
        sites <= MAX_SITES_THROUGH_POINTERS)
        return found;
    FOR_EACH (position, reach->order)
        reach->number[*position] = 0;
    reach->order.count = 0;
    reach->ignores_candidates = true;
    return find_reach(reach, kernel);
}

static uint8_t deeper(int depth, int more) {
    return (uint8_t)(depth + more < UINT8_MAX ? depth + more : UINT8_MAX);
}

/* The functions of `reach`, each before all that it calls, but for calls that close a cycle.
 * The caller frees it. NULL without memory. */
static int *callers_first(const struct reach *reach) {
    size_t count = reach->order.count;
    int *sorted = calloc(3 * count + 1, sizeof *sorted);
    if (!sorted)
        return NULL;
    int *stack = sorted + count;
    int *taken = stack + count; /* One more than the edges that were followed; 0 if not yet seen. */
    size_t left = count;
    for (size_t root = 0; root < count; root++) {
        size_t depth = 0;
        if (!taken[root])
            taken[stack[depth++] = (int)root] = 1;
        while (depth) {
            int top = stack[depth - 1];
            const struct function *function = reached(reach, (size_t)top);
            if ((size_t)taken[top] > edge_count(reach, function)) {
                sorted[--left] = stack[--depth];
                continue;
            }
            int callee = model_edge(function, (size_t)taken[top]++ - 1);
            if (callee != UNKNOWN && !taken[reach->number[callee] - 1])
                taken[stack[depth++] = reach->number[callee] - 1] = 1;
        }
    }
    return sorted;
}

static void enter_at_depth(struct function_record *callee, uint8_t depth, bool is_settled) {
    if (!is_settled && depth > callee->loop_depth)
        callee->loop_depth = depth;
}

/* Adds the loops around each function's calls to the depth of its sites. False without memory. */
static bool add_callers_loops(struct kernel_record *kernel, const struct reach *reach) {
    int *sorted = callers_first(reach);
    bool *is_settled = calloc(reach->order.count + 1, sizeof *is_settled);
    bool added = sorted && is_settled;
    struct function_record *functions = kernel->functions.items;
    for (size_t i = 0; added && i < kernel->functions.count; i++) {
        struct function_record *function = &functions[sorted[i]];
        int indirect_depth = UNKNOWN;
        is_settled[sorted[i]] = true;
        FOR_EACH (access, function->accesses)
            access->loop_depth = deeper(access->loop_depth, function->loop_depth);
        FOR_EACH (call, function->calls) {
            call->loop_depth = deeper(call->loop_depth, function->loop_depth);
            if (call->callee != UNKNOWN)
                enter_at_depth(&functions[call->callee], call->loop_depth,
                               is_settled[call->callee]);
            else if (call->kind == CALL_INDIRECT && call->loop_depth > indirect_depth)
                indirect_depth = call->loop_depth;
        }
        FOR_EACH (candidate, reached(reach, (size_t)sorted[i])->candidates) {
            int number = reach->number[*candidate] - 1;
            if (number >= 0 && indirect_depth > 0)
                enter_at_depth(&functions[number], (uint8_t)indirect_depth, is_settled[number]);
        }
    }
    free(sorted);
    free(is_settled);
    return added;
}

/* 1 if the calls form a cycle, UNKNOWN without memory. Peels off functions that nothing calls. */
static int find_recursion(const struct reach *reach) {
    size_t count = reach->order.count;
    int *callers = calloc(2 * count + 1, sizeof *callers);
    if (!callers)
        return UNKNOWN;
    int *peeled = callers + count;
    for (size_t i = 0; i < count; i++)
        for (size_t edge = 0; edge < edge_count(reach, reached(reach, i)); edge++)
            if (model_edge(reached(reach, i), edge) != UNKNOWN)
                callers[reach->number[model_edge(reached(reach, i), edge)] - 1]++;
    size_t done = 0;
    for (size_t i = 0; i < count; i++)
        if (!callers[i])
            peeled[done++] = (int)i;
    for (size_t i = 0; i < done; i++) {
        const struct function *function = reached(reach, (size_t)peeled[i]);
        for (size_t edge = 0; edge < edge_count(reach, function); edge++) {
            int callee = model_edge(function, edge);
            if (callee != UNKNOWN && --callers[reach->number[callee] - 1] == 0)
                peeled[done++] = reach->number[callee] - 1;
        }
    }
    free(callers);
    return done < count;
}

static bool copy_function(const struct reach *reach, const struct function_record *from,
                          bool keep_generic, struct kernel_record *kernel) {
    struct function_record empty = *from;
    memset(&empty.accesses, 0, sizeof empty.accesses);
    memset(&empty.calls, 0, sizeof empty.calls);
    empty.outline = (struct outline){0};
    empty.symbol = NULL;
    empty.section_owner = reach->number[from->section_owner] - 1;
    if (!ARRAY_PUSH(kernel->functions, empty))
        return false;
    struct function_record *to = &kernel->functions.items[kernel->functions.count - 1];
    bool copied = (to->symbol = strdup(from->symbol)) && outline_copy(&from->outline, &to->outline);
    FOR_EACH (access, from->accesses)
        if (keep_generic || access->space != SPACE_GENERIC)
            copied = copied && ARRAY_PUSH(to->accesses, *access);
    FOR_EACH (call, from->calls) {
        if (!copied || !ARRAY_PUSH(to->calls, *call))
            return false;
        struct call_record *copy = &to->calls.items[to->calls.count - 1];
        if (call->callee != UNKNOWN)
            copy->callee = reach->number[call->callee] - 1;
        if (call->external_name)
            copied = (copy->external_name = strdup(call->external_name)) != NULL;
    }
    return copied;
}

struct summary {
    bool has_frame, has_dynamic_stack, has_spill, accesses_local, calls, calls_unseen, can_wait;
    bool is_debug, drops_max_registers, serialises_wgmma;
    int callee_registers;
    uint64_t budgets;
};

static struct summary sum_up(const struct reach *reach) {
    struct summary summary = {0};
    bool has_generic = false;
    for (size_t i = 0; i < reach->order.count; i++) {
        const struct function *function = reached(reach, i);
        summary.has_frame |= function->may_take_frame_address || function->stack_bytes > 0;
        summary.has_dynamic_stack |= function->has_dynamic_stack;
        summary.can_wait |= function->can_wait;
        summary.is_debug |= function->is_debug;
        summary.drops_max_registers |= function->drops_max_registers;
        summary.serialises_wgmma |= function->serialises_wgmma;
        summary.budgets |= function->budgets;
        if (i && function->record.registers > summary.callee_registers)
            summary.callee_registers = function->record.registers;
        FOR_EACH (access, function->record.accesses) {
            has_generic |= access->space == SPACE_GENERIC;
            summary.accesses_local |= access->space != SPACE_GENERIC;
            summary.has_spill |=
                access->cause == CAUSE_SPILL || access->cause == CAUSE_SPILL_SHARED;
        }
        FOR_EACH (call, function->record.calls) {
            summary.calls |= call->kind != CALL_HELPER;
            summary.calls_unseen |=
                call->external_name || (call->kind == CALL_INDIRECT &&
                                        (!function->candidates.count || reach->ignores_candidates));
        }
    }
    /* Without a frame there is nothing in local memory for a generic pointer to point to. */
    summary.accesses_local |= has_generic && summary.has_frame;
    return summary;
}

static const char *what_set_registers(const struct function *kernel,
                                      const struct summary *summary) {
    int registers = kernel->record.registers;
    int limit = kernel->register_limit;
    if (kernel->sets_max_registers)
        return "setmaxnreg";
    if (summary->drops_max_registers && !summary->budgets)
        return "setmaxnreg_dropped";
    if (registers == UNKNOWN || kernel->compiler_version == UNKNOWN)
        return NULL;
    if (summary->callee_registers >= registers)
        return "callee";
    if (registers >= MAX_REGISTERS - 1)
        return "hardware_limit";
    bool at_limit =
        limit > 0 && limit < MAX_REGISTERS && registers <= limit &&
        (registers == limit || (summary->has_spill && registers > limit - REGISTER_GRANULE));
    if (!at_limit)
        return "compiler";
    return kernel->launch_bound_threads > 0 ? "launch_bounds" : "maxnreg";
}

static void list_budgets(uint64_t budgets, char *text, size_t capacity) {
    enum { LONGEST = sizeof ",504" };
    size_t length = 0;
    for (int step = 0; step < 64 && length + LONGEST <= capacity; step++)
        if (budgets >> step & 1)
            length += (size_t)snprintf(text + length, capacity - length, "%s%d", length ? "," : "",
                                       step * REGISTER_GRANULE);
}

static bool fill(struct kernel_record *kernel, const struct reach *reach) {
    const struct function *entry = reached(reach, 0);
    struct summary summary = sum_up(reach);
    int recursion = find_recursion(reach);
    kernel->architecture = reach->cubin->architecture;
    kernel->compiler_version = entry->compiler_version;
    kernel->registers = entry->record.registers;
    kernel->register_limit = entry->register_limit;
    kernel->registers_set_by = what_set_registers(entry, &summary);
    kernel->stack_bytes = entry->stack_bytes;
    kernel->stack_bounded = !recursion && !summary.has_dynamic_stack;
    if (kernel->stack_bounded && reach->ignores_candidates)
        kernel->stack_bounded = UNKNOWN;
    kernel->static_shared_bytes = entry->static_shared_bytes;
    kernel->launch_bound_threads = entry->launch_bound_threads;
    kernel->barriers = entry->barriers;
    kernel->may_use_local = summary.accesses_local || summary.calls_unseen;
    kernel->may_call = summary.calls;
    kernel->can_wait = summary.can_wait || reach->ignores_candidates;
    memcpy(kernel->required_block, entry->required_block, sizeof kernel->required_block);
    memcpy(kernel->required_cluster, entry->required_cluster, sizeof kernel->required_cluster);
    kernel->grid_counts_clusters = entry->grid_counts_clusters;
    kernel->is_debug = summary.is_debug;
    kernel->is_rdc = entry->is_rdc;
    kernel->serialises_wgmma = summary.serialises_wgmma;
    list_budgets(summary.budgets, kernel->register_budgets, sizeof kernel->register_budgets);
    bool filled = recursion != UNKNOWN;
    for (size_t i = 0; filled && i < reach->order.count; i++)
        filled = copy_function(reach, &reached(reach, i)->record, kernel->may_use_local, kernel);
    return filled && (reach->order.count == 1 || add_callers_loops(kernel, reach));
}

struct kernel_record *cubin_describe(const struct cubin *cubin, int position) {
    const struct kernel_entry *entry = &cubin->kernels.items[position];
    struct kernel_record *kernel = kernel_record_new(cubin->checksum, entry->symbol);
    struct reach reach = {.cubin = cubin, .number = calloc(cubin->functions.count, sizeof(int))};
    if (!kernel || !reach.number || !find_reach(&reach, entry->function) || !fill(kernel, &reach)) {
        kernel_record_free(kernel);
        kernel = NULL;
    }
    free(reach.number);
    free(reach.order.items);
    return kernel;
}
