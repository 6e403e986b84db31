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

bool escapes_find(struct reader *reader, const struct subject *subjects, struct subject *subject) {
    const struct function *function = subject->function;
    if (!reader_spend(reader, subject_access_count(subject) * subject->given.count / 8))
        return false;
    for (size_t i = 0; i < subject_access_count(subject); i++)
        if (subject_access(subject, i)->detail != DETAIL_RESULT)
            note_use(subject, subject->frame.accesses[i].address);
    for (size_t i = 0; i < subject->frame.call_count; i++) {
        struct call_record *call = &function->record.calls.items[i];
        FOR_EACH (passed, subject->frame.calls[i].addresses) {
            if (!reader_spend(reader,
                              1 + (call->callee == UNKNOWN ? function->candidates.count : 0)))
                return false;
            passed->is_used = call_uses(subjects, function, call, passed->in_register);
            if (!passed->is_used || call->kind == CALL_HELPER)
                continue;
            note_use(subject, passed->address);
            enum cause cause = rules_object_cause(subject, passed->address);
            call->takes_object |= cause == CAUSE_ARRAY;
            call->takes_copy |= cause == CAUSE_PARAM_COPY;
        }
    }
    return true;
}
