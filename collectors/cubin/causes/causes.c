#include "collectors/cubin/causes/causes.h"

#include <stdlib.h>

#include "collectors/cubin/causes/escapes.h"
#include "collectors/cubin/causes/rules.h"
#include "collectors/cubin/code/sites.h"

/* Whole-program code loads the address of printf and its kin from this constant bank. */
enum { ADDRESS_BANK = 4 };

struct analysis {
    struct reader *reader;
    struct subject *subjects; /* One for each function. */
    size_t count;
    struct elf_section address_relocations;
};

/* Most functions have no frame and call only helpers; those need no tracing. */
static bool needs_tracing(const struct subject *subject) {
    const struct function *function = subject->function;
    bool has_addresses = function->may_take_frame_address || subject->given.count;
    FOR_EACH (access, function->record.accesses)
        if (access->space != SPACE_GENERIC || has_addresses)
            return true;
    FOR_EACH (call, function->record.calls)
        if (call->kind != CALL_HELPER || has_addresses)
            return true;
    return function->may_take_frame_address;
}

static bool name_loaded_target(struct analysis *analysis, struct call_record *call,
                               struct value target) {
    if (call->kind != CALL_INDIRECT || target.kind != VALUE_CONSTANT ||
        target.tag != ADDRESS_BANK || target.indexed)
        return true;
    struct elf_relocation relocation;
    size_t i = 0;
    for (; elf_file_relocation(&analysis->address_relocations, i, &relocation); i++)
        if (relocation.offset == (uint64_t)target.low)
            return reader_spend(analysis->reader, i) &&
                   sites_name_external(analysis->reader, call, relocation.symbol);
    return reader_spend(analysis->reader, i);
}

static bool give_address(struct subject *callee, struct passed_address passed) {
    FOR_EACH (known, callee->given)
        if (known->in_register == passed.in_register) {
            if (known->address.tag != passed.address.tag)
                known->address.tag = CAUSE_UNKNOWN;
            return true;
        }
    return ARRAY_PUSH(callee->given, passed);
}

/* A callee that is compiled into its kernel may be given no address at all: it finds its caller's
 * objects from the stack pointer, and converts with a window that the caller has loaded. */
static bool share_frame(const struct subject *caller, const struct call_trace *call,
                        struct subject *callee) {
    enum { MOST_COPIES = 16 };
    for (size_t i = 0; i < sizeof call->windows.bits; i++)
        callee->windows.bits[i] =
            call->windows.bits[i] & (callee->is_called ? callee->windows.bits[i] : UINT8_MAX);
    bool is_first = !callee->is_called && !callee->frame.accesses;
    callee->is_called = true;
    if (!is_first || !callee->function->record.start_offset || !value_is_slot(call->stack_pointer))
        return true;
    int64_t shift = call->stack_pointer.low;
    FOR_EACH (copy, caller->parameter_copies)
        if (callee->parameter_copies.count < MOST_COPIES &&
            !ARRAY_PUSH(callee->parameter_copies,
                        (struct region){copy->start - shift, copy->end - shift}))
            return false;
    return true;
}

static bool pass_addresses(struct analysis *analysis, const struct subject *caller,
                           const struct call_trace *call, int position) {
    struct subject *callee = &analysis->subjects[position];
    callee->may_reach_copy |= caller->may_reach_copy;
    if (!reader_spend(analysis->reader,
                      1 + call->addresses.count *
                              (callee->given.count + caller->parameter_copies.count + 1)))
        return false;
    if (!share_frame(caller, call, callee))
        return fail_memory(analysis->reader->why);
    FOR_EACH (passed, call->addresses) {
        bool is_argument = !caller->function->is_kernel && caller->argument_bytes &&
                           passed->address.kind == VALUE_FRAME && passed->address.low >= 0;
        enum cause cause =
            is_argument ? CAUSE_CALL_ARGS : rules_object_cause(caller, passed->address);
        struct value outer = {VALUE_OUTER, (uint8_t)cause, false, 0, passed->in_register, 0};
        if (!give_address(callee, (struct passed_address){passed->in_register, outer, false}))
            return fail_memory(analysis->reader->why);
    }
    return true;
}

static bool pass_to_callees(struct analysis *analysis, const struct subject *subject) {
    const struct function *function = subject->function;
    for (size_t i = 0; i < function->record.calls.count; i++) {
        const struct call_record *call = &function->record.calls.items[i];
        const struct call_trace *trace = &subject->frame.calls[i];
        if (call->callee != UNKNOWN && !pass_addresses(analysis, subject, trace, call->callee))
            return false;
        FOR_EACH (candidate, function->candidates)
            if (call->kind == CALL_INDIRECT &&
                !pass_addresses(analysis, subject, trace, *candidate))
                return false;
    }
    return true;
}

static bool note_calls(struct analysis *analysis, struct subject *subject,
                       const struct flow *flow) {
    struct function *function = subject->function;
    bool indirect = false;
    for (size_t i = 0; i < function->record.calls.count; i++) {
        struct call_record *call = &function->record.calls.items[i];
        call->loop_depth = flow_block_at(flow, call->offset)->loop_depth;
        if (!name_loaded_target(analysis, call, subject->frame.calls[i].target))
            return false;
        indirect |= call->kind == CALL_INDIRECT;
        if (call->kind == CALL_INDIRECT && function->candidates.count == 1)
            call->callee = function->candidates.items[0];
        if (call->external_name && strcmp(call->external_name, "vprintf") == 0 &&
            !rules_find_printf_arguments(analysis->reader, subject, i))
            return false;
    }
    if (!indirect)
        function->candidates.count = 0;
    return true;
}

static bool apply_own_rules(struct analysis *analysis, struct subject *subject,
                            const struct flow *flow) {
    struct reader *reader = analysis->reader;
    struct function *function = subject->function;
    function->record.frame_bytes = subject->frame.size_bytes;
    /* The compiler's figure includes the room to align the frame. */
    if (!function->is_kernel && subject->frame.size_bytes &&
        function->declared_frame_bytes > subject->frame.size_bytes &&
        function->record.start_offset == 0)
        function->record.frame_bytes = function->declared_frame_bytes;
    function->has_dynamic_stack = subject->frame.is_dynamic;
    FOR_EACH (access, function->record.accesses) {
        access->loop_depth = flow_block_at(flow, access->offset)->loop_depth;
        if (function->record.is_helper && access->cause == CAUSE_UNKNOWN)
            access->cause = CAUSE_MATH;
        subject->loads_slots_generically |=
            subject_loads_generically(subject, (size_t)(access - function->record.accesses.items));
    }
    if (!note_calls(analysis, subject, flow) || !rules_find_range_reduction(reader, subject) ||
        !rules_find_spills_across_calls(reader, subject, flow))
        return false;
    if (function->is_kernel)
        return rules_find_parameter_copies(reader, subject);
    rules_find_incoming_arguments(subject, function->record.start_offset == 0);
    rules_find_returned_value(subject);
    return rules_find_saves(reader, subject);
}

static bool trace_subject(struct analysis *analysis, struct subject *subject) {
    if (!needs_tracing(subject))
        return true;
    struct registers entry = {0};
    for (int i = 0; i < REGISTER_COUNT; i++)
        if (subject->windows.bits[i / 8] >> i % 8 & 1)
            entry.at[i] = values_window(analysis->reader->cubin->architecture);
    FOR_EACH (given, subject->given)
        entry.at[given->in_register] = given->address;
    entry.at[STACK_POINTER] = value_frame(0);
    struct flow flow;
    bool traced =
        flow_build(analysis->reader, subject->function, &flow) &&
        frame_trace(analysis->reader, subject->function, &flow, &entry, &subject->frame) &&
        apply_own_rules(analysis, subject, &flow) && pass_to_callees(analysis, subject);
    flow_clear(&flow);
    return traced;
}

static bool apply_callee_rules(struct analysis *analysis, struct subject *subject) {
    const struct function *function = subject->function;
    for (size_t i = 0; i < subject->frame.call_count; i++) {
        const struct call_record *call = &function->record.calls.items[i];
        const struct subject *callee =
            call->callee == UNKNOWN ? NULL : &analysis->subjects[call->callee];
        int64_t bytes = callee ? callee->argument_bytes : 0;
        int64_t result_bytes = callee ? callee->result_bytes : 0;
        FOR_EACH (position, function->candidates) {
            const struct subject *candidate = &analysis->subjects[*position];
            if (call->kind == CALL_INDIRECT && candidate->argument_bytes > bytes)
                bytes = candidate->argument_bytes;
            if (call->kind == CALL_INDIRECT && candidate->result_bytes > result_bytes)
                result_bytes = candidate->result_bytes;
        }
        if (result_bytes && call->kind != CALL_HELPER &&
            !rules_find_received_value(analysis->reader, subject, i, result_bytes))
            return false;
        if (bytes && !rules_find_outgoing_arguments(analysis->reader, subject, i, bytes))
            return false;
        if (!bytes && (call->kind == CALL_DIRECT || call->kind == CALL_INDIRECT) &&
            !rules_find_temporary(analysis->reader, subject, i))
            return false;
        if (callee && call->kind == CALL_HELPER &&
            !rules_find_helper_results(analysis->reader, subject, &subject->frame.calls[i], callee))
            return false;
    }
    return true;
}

static void claim_the_rest(const struct subject *subject) {
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        struct access_record *access = subject_access(subject, i);
        struct value address = subject->frame.accesses[i].address;
        access->reaches_frame = value_is_address(address);
        /* Without the compiler's marks, any pattern could be a spill. */
        if (!subject->function->leaves_marks)
            access->cause = CAUSE_UNKNOWN;
        else if (access->cause == CAUSE_UNKNOWN &&
                 (access->space == SPACE_LOCAL || value_is_address(address)))
            access->cause = rules_object_cause(subject, address);
        if (access->cause == CAUSE_ARRAY || access->cause == CAUSE_PARAM_COPY)
            access->detail = rules_object_detail(subject, i);
        else if (access->cause == CAUSE_CALL_ARGS && !access->detail)
            access->detail = DETAIL_ARGUMENT;
        else if (access->cause == CAUSE_UNKNOWN)
            access->detail = DETAIL_NONE;
    }
}

/* Traces each function once its callers are done. A cycle is entered at its first function. */
static bool trace_in_order(struct analysis *analysis, int *callers, int *ready) {
    size_t ready_count = 0;
    for (size_t i = 0; i < analysis->count; i++)
        for (size_t edge = 0; edge < model_edge_count(analysis->subjects[i].function); edge++) {
            int callee = model_edge(analysis->subjects[i].function, edge);
            if (callee != UNKNOWN && callee != (int)i)
                callers[callee]++;
        }
    for (size_t i = 0; i < analysis->count; i++)
        if (!callers[i])
            analysis->subjects[ready[ready_count++] = (int)i].queued = true;

    for (size_t next = 0, unqueued = 0; next < analysis->count; next++) {
        for (; next == ready_count; unqueued++)
            if (!analysis->subjects[unqueued].queued)
                analysis->subjects[ready[ready_count++] = (int)unqueued].queued = true;
        struct subject *subject = &analysis->subjects[ready[next]];
        /* Tracing can change the edges, so they are released first. */
        for (size_t edge = 0; edge < model_edge_count(subject->function); edge++) {
            int callee = model_edge(subject->function, edge);
            if (callee != UNKNOWN && !analysis->subjects[callee].queued && --callers[callee] == 0)
                analysis->subjects[ready[ready_count++] = callee].queued = true;
        }
        if (!trace_subject(analysis, subject))
            return false;
    }
    return true;
}

bool causes_assign(struct reader *reader) {
    const struct elf_file *elf = &reader->elf;
    size_t count = reader->cubin->functions.count;
    uint32_t relocations = elf_file_find(elf, ".rel.nv.constant4");
    if (!elf_file_section(elf, relocations).data.size)
        relocations = elf_file_find(elf, ".rela.nv.constant4");
    struct analysis analysis = {reader, calloc(count + 1, sizeof(struct subject)), count,
                                elf_file_section(elf, relocations)};
    int *scratch = calloc(2 * count + 1, sizeof *scratch);
    bool assigned = (analysis.subjects && scratch) || fail_memory(reader->why);
    for (size_t i = 0; assigned && i < count; i++)
        analysis.subjects[i].function = &reader->cubin->functions.items[i];
    assigned = assigned && trace_in_order(&analysis, scratch, scratch + count);
    for (size_t i = count; assigned && i--;)
        assigned = escapes_find(reader, analysis.subjects, &analysis.subjects[scratch[count + i]]);
    for (size_t i = 0; assigned && i < count; i++) {
        assigned = apply_callee_rules(&analysis, &analysis.subjects[i]);
        claim_the_rest(&analysis.subjects[i]);
    }
    for (size_t i = 0; analysis.subjects && i < count; i++) {
        frame_clear(&analysis.subjects[i].frame);
        free(analysis.subjects[i].parameter_copies.items);
        free(analysis.subjects[i].given.items);
    }
    free(analysis.subjects);
    free(scratch);
    return assigned;
}
