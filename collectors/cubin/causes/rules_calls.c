/* Rules for the traffic that calls cause: saved registers and arguments. */
#include <stdlib.h>

#include "collectors/cubin/causes/rules.h"

enum { PRINTF_BUFFER_REGISTER = 6, LARGEST_PADDING = 8 };

struct slot_use {
    int32_t slot;
    size_t access;
};

struct slot_uses {
    ARRAY(struct slot_use) uses;
};

static int compare_uses(const void *left, const void *right) {
    const struct slot_use *a = left;
    const struct slot_use *b = right;
    if (a->slot != b->slot)
        return a->slot < b->slot ? -1 : 1;
    return a->access < b->access ? -1 : 1;
}

/* The accesses traced to the frame, by slot and then by offset in the code. */
static bool sort_by_slot(struct reader *reader, const struct subject *subject,
                         struct slot_uses *sorted) {
    if (!reader_spend(reader, subject_access_count(subject) * 16))
        return false;
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        struct value address = subject->frame.accesses[i].address;
        if (address.kind == VALUE_FRAME &&
            !ARRAY_PUSH(sorted->uses, (struct slot_use){address.low, i}))
            return fail_memory(reader->why);
    }
    if (sorted->uses.count)
        qsort(sorted->uses.items, sorted->uses.count, sizeof(struct slot_use), compare_uses);
    return true;
}

/* How many uses, from `first` on, have its slot. */
static size_t slot_run(const struct slot_uses *sorted, size_t first) {
    size_t end = first;
    while (end < sorted->uses.count &&
           sorted->uses.items[end].slot == sorted->uses.items[first].slot)
        end++;
    return end - first;
}

static void claim_run(const struct subject *subject, const struct slot_use *uses, size_t count,
                      enum cause cause) {
    for (size_t i = 0; i < count; i++)
        if (subject_access(subject, uses[i].access)->cause == CAUSE_UNKNOWN &&
            value_is_slot(subject->frame.accesses[uses[i].access].address))
            subject_access(subject, uses[i].access)->cause = cause;
}

static bool is_save(const struct subject *subject, const struct slot_use *uses, size_t count) {
    size_t stores = 0;
    for (size_t i = 0; i < count; i++) {
        const struct access_record *access = subject_access(subject, uses[i].access);
        const struct access_trace *trace = &subject->frame.accesses[uses[i].access];
        if (access->space != SPACE_LOCAL || access->cause != CAUSE_UNKNOWN ||
            !trace->from_stack_pointer ||
            trace->data_register != subject->frame.accesses[uses[0].access].data_register)
            return false;
        stores += access->is_store;
    }
    return stores == 1 && count > 1 && uses[0].slot < 0;
}

bool rules_find_saves(struct reader *reader, struct subject *subject) {
    struct slot_uses sorted = {0};
    bool found = sort_by_slot(reader, subject, &sorted);
    /* An index into a neighbouring array can have a save's slot as its base. */
    size_t kept = 0;
    FOR_EACH (use, sorted.uses)
        if (value_is_slot(subject->frame.accesses[use->access].address))
            sorted.uses.items[kept++] = *use;
    sorted.uses.count = kept;
    for (size_t i = 0, run = 0; found && i < sorted.uses.count; i += run) {
        run = slot_run(&sorted, i);
        if (is_save(subject, &sorted.uses.items[i], run))
            claim_run(subject, &sorted.uses.items[i], run, CAUSE_CALL_SAVE);
    }
    free(sorted.uses.items);
    return found;
}

static bool is_passed(const struct call_trace *call, int32_t slot) {
    FOR_EACH (passed, call->addresses)
        if (passed->address.kind == VALUE_FRAME && passed->address.low == slot)
            return true;
    return false;
}

/* Arguments are packed, and only ever stored. Returns how far they go on from `end`. */
static int64_t extend_arguments(const struct subject *subject, const struct slot_uses *sorted,
                                const struct call_trace *call, int64_t start, int64_t end) {
    for (size_t i = 0, run = 0; i < sorted->uses.count; i += run) {
        run = slot_run(sorted, i);
        const struct slot_use *uses = &sorted->uses.items[i];
        if (uses->slot < start)
            continue;
        if (uses->slot >= end + LARGEST_PADDING)
            break;
        int64_t reach = end;
        bool other_object = is_passed(call, uses->slot);
        for (size_t j = 0; j < run; j++) {
            const struct access_record *access = subject_access(subject, uses[j].access);
            other_object |=
                !access->is_store || subject->frame.accesses[uses[j].access].address.indexed;
            if (access->is_store && (int64_t)uses->slot + access->width_bytes > reach)
                reach = (int64_t)uses->slot + access->width_bytes;
        }
        if (other_object && uses->slot >= end && uses->slot != start)
            break;
        end = reach;
    }
    return end;
}

bool rules_find_printf_arguments(struct reader *reader, struct subject *subject, size_t call) {
    const struct call_trace *trace = &subject->frame.calls[call];
    const struct call_record *calls = subject->function->record.calls.items;
    const struct value *buffer = NULL;
    FOR_EACH (passed, trace->addresses)
        if (passed->in_register == PRINTF_BUFFER_REGISTER && passed->address.kind == VALUE_FRAME)
            buffer = &passed->address;
    if (!buffer)
        return true;
    struct slot_uses sorted = {0};
    bool found = sort_by_slot(reader, subject, &sorted);
    /* The compiler reuses the slots of an array that is dead by then. So of the stores to the
     * buffer's first word, or to any other that is read too, only the last is an argument. */
    int64_t end = extend_arguments(subject, &sorted, trace, buffer->low, buffer->low);
    for (size_t i = 0, run = 0; found && i < sorted.uses.count; i += run) {
        run = slot_run(&sorted, i);
        const struct slot_use *last = NULL;
        for (const struct slot_use *use = &sorted.uses.items[i]; use < &sorted.uses.items[i + run];
             use++) {
            const struct access_record *access = subject_access(subject, use->access);
            if (access->is_store && access->offset < calls[call].offset &&
                use->slot >= buffer->low && use->slot < end)
                last = use;
        }
        if (last)
            claim_run(subject, last, 1, CAUSE_CALL_ARGS);
    }
    free(sorted.uses.items);
    return found;
}

void rules_find_incoming_arguments(struct subject *subject, bool has_own_section) {
    /* A callee compiled into its kernel that leaves the stack pointer alone has its own variables
     * up there, in the kernel's frame. */
    if (!has_own_section && !subject->frame.size_bytes)
        return;
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        struct access_record *access = subject_access(subject, i);
        struct value address = subject->frame.accesses[i].address;
        if (access->cause != CAUSE_UNKNOWN || address.kind != VALUE_FRAME || address.low < 0)
            continue;
        access->cause = CAUSE_CALL_ARGS;
        if ((int64_t)address.high + access->width_bytes > subject->argument_bytes)
            subject->argument_bytes = (int64_t)address.high + access->width_bytes;
    }
}

bool rules_find_outgoing_arguments(struct reader *reader, struct subject *subject, size_t call,
                                   int64_t bytes) {
    const struct call_trace *trace = &subject->frame.calls[call];
    if (!value_is_slot(trace->stack_pointer))
        return true;
    struct slot_uses sorted = {0};
    bool found = sort_by_slot(reader, subject, &sorted);
    int64_t start = trace->stack_pointer.low;
    int64_t end = extend_arguments(subject, &sorted, trace, start, start + bytes);
    FOR_EACH (use, sorted.uses)
        if (use->slot >= start && use->slot < end)
            claim_run(subject, use, 1, CAUSE_CALL_ARGS);
    free(sorted.uses.items);
    return found;
}
