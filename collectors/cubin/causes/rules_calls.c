/* Rules for the traffic that calls cause: saved registers and arguments. */
#include <stdlib.h>

#include "collectors/cubin/causes/rules.h"

enum { RESULT_REGISTER = 4, LARGEST_PADDING = 8, SMALLEST_COPY_BYTES = 16 };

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
                      enum cause cause, enum detail detail) {
    for (size_t i = 0; i < count; i++)
        if (value_is_slot(subject->frame.accesses[uses[i].access].address))
            subject_claim(subject, uses[i].access, cause, detail);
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
            claim_run(subject, &sorted.uses.items[i], run, CAUSE_CALL_SAVE, DETAIL_NONE);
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
    struct call_record *calls = subject->function->record.calls.items;
    const struct value *buffer = frame_passed_in(trace, PRINTF_BUFFER_REGISTER);
    if (!buffer || buffer->kind != VALUE_FRAME)
        return true;
    calls[call].takes_arguments = true;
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
                access->cause != CAUSE_SPILL && use->slot >= buffer->low && use->slot < end)
                last = use;
        }
        /* Where its address shares a register with other values, it is not known to be fixed. */
        if (last && !(subject->frame.accesses[last->access].address.added &
                      (ADDED_COUNTER | ADDED_UNKNOWN)))
            subject_claim(subject, last->access, CAUSE_CALL_ARGS, DETAIL_PRINTF);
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
        subject_claim(subject, i, CAUSE_CALL_ARGS, DETAIL_ARGUMENT);
        if ((int64_t)address.high + access->width_bytes > subject->argument_bytes)
            subject->argument_bytes = (int64_t)address.high + access->width_bytes;
    }
}

static bool is_through_result_register(struct value address) {
    return address.kind == VALUE_OUTER && address.low == RESULT_REGISTER;
}

/* A reference is a generic address. That of a result is a local one, and is only stored to. */
void rules_find_returned_value(struct subject *subject) {
    int64_t bytes = 0;
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        const struct access_record *access = subject_access(subject, i);
        struct value address = subject->frame.accesses[i].address;
        if (!is_through_result_register(address))
            continue;
        if (!access->is_store || access->space != SPACE_LOCAL ||
            address.added & (ADDED_WINDOW | ADDED_UNKNOWN))
            return;
        if ((int64_t)address.high + access->width_bytes > bytes)
            bytes = (int64_t)address.high + access->width_bytes;
    }
    subject->result_bytes = bytes;
    for (size_t i = 0; bytes && i < subject_access_count(subject); i++)
        if (is_through_result_register(subject->frame.accesses[i].address))
            subject_claim(subject, i, CAUSE_CALL_ARGS, DETAIL_RESULT);
}

bool rules_find_received_value(struct reader *reader, struct subject *subject, size_t call,
                               int64_t bytes) {
    const struct value *result = frame_passed_in(&subject->frame.calls[call], RESULT_REGISTER);
    if (!result || result->kind != VALUE_FRAME)
        return true;
    subject->function->record.calls.items[call].takes_arguments = true;
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        struct value address = subject->frame.accesses[i].address;
        if (address.kind == VALUE_FRAME && !(address.added & ADDED_UNKNOWN) &&
            address.low >= result->low && address.low < result->low + bytes)
            subject_claim(subject, i, CAUSE_CALL_ARGS, DETAIL_RESULT);
    }
    return reader_spend(reader, subject_access_count(subject));
}

static bool is_inside(struct region region, struct value address) {
    return address.kind == VALUE_FRAME && address.low >= region.start && address.low < region.end;
}

static void cover(struct region *region, struct region more) {
    region->start = more.start < region->start ? more.start : region->start;
    region->end = more.end > region->end ? more.end : region->end;
}

/* The slots that are read for a call, since the call before: those whose words are then stored as
 * `arguments`, and those that are loaded by a generic address. */
static struct region find_source(const struct subject *subject, size_t call,
                                 struct region arguments) {
    const struct call_record *calls = subject->function->record.calls.items;
    struct region loaded[ZERO_REGISTER + 4] = {0}; /* For each register, where it came from. */
    struct region source = {INT32_MAX, INT32_MIN};
    int64_t copied = 0;
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        const struct access_record *access = subject_access(subject, i);
        const struct access_trace *trace = &subject->frame.accesses[i];
        if (access->offset > calls[call].offset ||
            (call && access->offset < calls[call - 1].offset))
            continue;
        bool is_plain = value_is_slot(trace->address) && access->cause == CAUSE_UNKNOWN;
        bool is_copying = is_plain && subject_loads_generically(subject, i);
        for (int64_t word = 0; word * 4 < access->width_bytes; word++) {
            struct region *from = &loaded[trace->data_register + word];
            int64_t slot = trace->address.low + word * 4;
            if (!access->is_store)
                *from = is_plain ? (struct region){slot, slot + 4} : (struct region){0};
            if (is_copying || (access->is_store && from->start < from->end &&
                               is_inside(arguments, trace->address))) {
                cover(&source, *from);
                copied += 4;
            }
        }
    }
    /* Scattered elements of an array are no copy. */
    return copied >= SMALLEST_COPY_BYTES && copied * 2 >= source.end - source.start
               ? source
               : (struct region){0};
}

/* An object that is indexed, or whose address is passed, has a reason of its own to be in memory.
 * So has one that is read outside `source`. */
static bool is_temporary(const struct subject *subject, struct region object,
                         struct region source) {
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        const struct access_record *access = subject_access(subject, i);
        struct value address = subject->frame.accesses[i].address;
        if (access->cause == CAUSE_UNKNOWN && is_inside(object, address) &&
            (address.added & (ADDED_COUNTER | ADDED_UNKNOWN) ||
             (!access->is_store && !is_inside(source, address))))
            return false;
    }
    for (size_t i = 0; i < subject->frame.call_count; i++)
        FOR_EACH (passed, subject->frame.calls[i].addresses)
            if (passed->is_used && is_inside(object, passed->address))
                return false;
    return true;
}

/* The compiler builds a struct in a temporary, and copies that to the arguments. Words that are
 * still in registers are not loaded for this, so the temporary can be larger than the source. */
static void claim_temporary(const struct subject *subject, size_t call, struct region arguments) {
    struct region source = find_source(subject, call, arguments);
    if (source.start >= source.end)
        return;
    int64_t rest = (arguments.end - arguments.start) - (source.end - source.start);
    /* What goes in registers has no known size. */
    if (arguments.start == arguments.end &&
        !subject->function->record.calls.items[call].takes_object)
        rest = source.end - source.start;
    struct region object = {source.start - rest, source.end + rest};
    if (rest < 0 || !is_temporary(subject, object, source))
        object = is_temporary(subject, source, source) ? source : (struct region){0};
    for (size_t i = 0; i < subject_access_count(subject); i++)
        if (is_inside(object, subject->frame.accesses[i].address))
            subject_claim(subject, i, CAUSE_CALL_ARGS, DETAIL_ARGUMENT);
    subject->function->record.calls.items[call].takes_arguments |= object.start < object.end;
}

bool rules_find_temporary(struct reader *reader, struct subject *subject, size_t call) {
    if (!subject->loads_slots_generically)
        return true;
    if (!reader_spend(reader, subject_access_count(subject) + subject->frame.call_count))
        return false;
    claim_temporary(subject, call, (struct region){0});
    return true;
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
            claim_run(subject, use, 1, CAUSE_CALL_ARGS, DETAIL_ARGUMENT);
    free(sorted.uses.items);
    subject->function->record.calls.items[call].takes_arguments = true;
    if (!found || !reader_spend(reader, subject->frame.call_count * 8 + ZERO_REGISTER))
        return false;
    claim_temporary(subject, call, (struct region){start, end});
    return true;
}
