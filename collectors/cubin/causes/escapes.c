#include "collectors/cubin/causes/escapes.h"

/* Where the calling convention puts the first arguments. */
enum { FIRST_ARGUMENT_REGISTER = 4, LAST_ARGUMENT_REGISTER = 11 };

static void note_use(struct subject *subject, struct value address) {
    if (address.kind != VALUE_OUTER)
        return;
    FOR_EACH (given, subject->given)
        given->is_used |= given->in_register == address.low;
}

static bool callee_uses(const struct subject *callee, int in_register) {
    FOR_EACH (given, callee->given)
        if (given->in_register == in_register)
            return given->is_used;
    return false;
}

/* A register may hold an address over a call that has no use for it. */
static bool call_uses(const struct subject *subjects, const struct function *caller,
                      const struct call_record *call, int in_register) {
    if (call->callee != UNKNOWN)
        return callee_uses(&subjects[call->callee], in_register);
    if (call->kind == CALL_SYSTEM || call->kind == CALL_HELPER)
        return false;
    if (call->kind == CALL_DIRECT || !caller->candidates.count)
        return in_register >= FIRST_ARGUMENT_REGISTER && in_register <= LAST_ARGUMENT_REGISTER;
    FOR_EACH (candidate, caller->candidates)
        if (callee_uses(&subjects[*candidate], in_register))
            return true;
    return false;
}

/* Spills aside, from the lowest slot that the function uses to the highest. */
static struct region own_slots(const struct subject *subject) {
    struct region span = {INT32_MAX, INT32_MIN};
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        const struct access_record *access = subject_access(subject, i);
        struct value address = subject->frame.accesses[i].address;
        if (access->cause != CAUSE_UNKNOWN || address.kind != VALUE_FRAME)
            continue;
        int64_t end = (int64_t)address.high + access->width_bytes;
        span.start = address.low < span.start ? address.low : span.start;
        span.end = end > span.end ? end : span.end;
    }
    return span;
}

static void note_taken(const struct subject *subject, struct call_record *call,
                       struct value address) {
    enum cause cause = rules_object_cause(subject, address);
    call->takes_object |= cause == CAUSE_ARRAY;
    call->takes_copy |= cause == CAUSE_PARAM_COPY;
}

/* A callee without a frame of its own may reach the caller's objects from the stack pointer. */
static void note_shared_slots(const struct subject *subject, size_t position,
                              const struct subject *callee) {
    struct value pointer = subject->frame.calls[position].stack_pointer;
    if (callee->frame.size_bytes || !callee->function->record.start_offset ||
        !value_is_slot(pointer))
        return;
    int64_t start = callee->slots.start + pointer.low;
    start = start > subject->slots.start ? start : subject->slots.start;
    if (start < subject->slots.end && start < callee->slots.end + pointer.low)
        note_taken(subject, &subject->function->record.calls.items[position],
                   value_frame((int32_t)start));
}

bool escapes_find(struct reader *reader, const struct subject *subjects, struct subject *subject) {
    const struct function *function = subject->function;
    if (!reader_spend(reader, subject_access_count(subject) * subject->given.count / 8))
        return false;
    subject->slots = own_slots(subject);
    for (size_t i = 0; i < subject_access_count(subject); i++)
        if (subject_access(subject, i)->detail != DETAIL_RESULT)
            note_use(subject, subject->frame.accesses[i].address);
    for (size_t i = 0; i < subject->frame.call_count; i++) {
        struct call_record *call = &function->record.calls.items[i];
        if (call->kind == CALL_DIRECT && call->callee != UNKNOWN)
            note_shared_slots(subject, i, &subjects[call->callee]);
        FOR_EACH (passed, subject->frame.calls[i].addresses) {
            if (!reader_spend(reader,
                              1 + (call->callee == UNKNOWN ? function->candidates.count : 0)))
                return false;
            passed->is_used = call_uses(subjects, function, call, passed->in_register);
            if (!passed->is_used || call->kind == CALL_HELPER)
                continue;
            note_use(subject, passed->address);
            note_taken(subject, call, passed->address);
        }
    }
    return true;
}
