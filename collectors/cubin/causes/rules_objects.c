/* Rules for the objects in a frame: copies of kernel parameters, and arrays. */
#include <stdlib.h>

#include "collectors/cubin/causes/rules.h"
#include "collectors/cubin/file/attributes.h"

/* Anything smaller may be a scalar that is stored in an array. */
enum { SMALLEST_AGGREGATE_BYTES = 9 };

/* A store of one parameter's word, as the place where the whole parameter would then start. */
struct vote {
    int64_t start;
    int bytes;
};

static int compare_votes(const void *left, const void *right) {
    int64_t a = ((const struct vote *)left)->start;
    int64_t b = ((const struct vote *)right)->start;
    return (a > b) - (a < b);
}

struct ballot {
    ARRAY(struct vote) votes;
};

static bool collect_votes(const struct subject *subject, struct region parameter,
                          struct ballot *ballot) {
    for (size_t i = 0; i < subject_access_count(subject); i++) {
        const struct access_record *access = subject_access(subject, i);
        const struct access_trace *trace = &subject->frame.accesses[i];
        if (!access->is_store || access->cause != CAUSE_UNKNOWN ||
            trace->address.kind != VALUE_FRAME)
            continue;
        for (int word = 0; word * 4 < access->width_bytes; word++) {
            struct value from = trace->stored[word];
            if (from.kind != VALUE_CONSTANT || from.tag != 0 || from.low < parameter.start ||
                from.low >= parameter.end || from.indexed != trace->address.indexed)
                continue;
            /* A large parameter is copied by a loop, whose one store stands for all of it. */
            int64_t whole = access->loop_depth ? parameter.end - parameter.start : 0;
            struct vote vote = {(int64_t)trace->address.low + (int64_t)word * 4 -
                                    (from.low - parameter.start),
                                from.indexed              ? (int)whole
                                : access->width_bytes < 4 ? access->width_bytes
                                                          : 4};
            if (!ARRAY_PUSH(ballot->votes, vote))
                return false;
        }
    }
    return true;
}

/* Padding and fields that the kernel overwrites are not copied, so half of it is enough. */
static bool find_copies_of(struct subject *subject, struct region parameter) {
    int64_t size = parameter.end - parameter.start;
    struct ballot ballot = {0};
    bool found = collect_votes(subject, parameter, &ballot);
    if (ballot.votes.count)
        qsort(ballot.votes.items, ballot.votes.count, sizeof(struct vote), compare_votes);
    for (size_t i = 0; found && i < ballot.votes.count;) {
        int64_t start = ballot.votes.items[i].start;
        int64_t covered = 0;
        for (; i < ballot.votes.count && ballot.votes.items[i].start == start; i++)
            covered += ballot.votes.items[i].bytes;
        if (covered * 2 >= size && covered >= SMALLEST_AGGREGATE_BYTES &&
            start >= -subject->frame.size_bytes && start + size <= 0)
            found = ARRAY_PUSH(subject->parameter_copies, (struct region){start, start + size});
    }
    free(ballot.votes.items);
    return found;
}

bool rules_find_parameter_copies(struct reader *reader, struct subject *subject) {
    int64_t bank_offset = 0;
    struct bytes info = subject->function->info;
    for (struct attribute attribute; attribute_next(&info, &attribute);)
        if (attribute.id == ATTRIBUTE_PARAMETER_BANK)
            bank_offset = (int64_t)bytes_number(attribute.data, 4, 2);

    info = subject->function->info;
    for (struct attribute attribute; attribute_next(&info, &attribute);) {
        if (attribute.id != ATTRIBUTE_PARAMETER && attribute.id != ATTRIBUTE_LARGE_PARAMETER)
            continue;
        int64_t start = bank_offset + (int64_t)bytes_number(attribute.data, 6, 2);
        uint32_t word = bytes_word(attribute.data, 8);
        int64_t size = attribute.id == ATTRIBUTE_PARAMETER ? word >> 18 : word & 0xffff;
        if (size < SMALLEST_AGGREGATE_BYTES)
            continue;
        if (!reader_spend(reader, subject_access_count(subject) * 16))
            return false;
        if (!find_copies_of(subject, (struct region){start, start + size}))
            return fail_memory(reader->why);
    }
    subject->may_reach_copy |= subject->parameter_copies.count > 0;
    return reader_spend(reader, subject->parameter_copies.count * subject_access_count(subject));
}

enum cause rules_object_cause(const struct subject *subject, struct value address) {
    if (address.kind == VALUE_OUTER)
        return address.tag;
    if (address.kind != VALUE_FRAME)
        return subject->may_reach_copy ? CAUSE_UNKNOWN : CAUSE_ARRAY;
    FOR_EACH (copy, subject->parameter_copies) {
        if (address.low >= copy->start && address.high < copy->end)
            return CAUSE_PARAM_COPY;
        if (address.high >= copy->start && address.low < copy->end)
            return CAUSE_UNKNOWN;
    }
    return CAUSE_ARRAY;
}

static bool stores_parameter(const struct access_record *access, const struct access_trace *trace) {
    for (int word = 0; word * 4 < access->width_bytes; word++)
        if (trace->stored[word].kind == VALUE_CONSTANT && trace->stored[word].tag == 0)
            return true;
    return false;
}

enum detail rules_object_detail(const struct subject *subject, size_t access) {
    const struct access_record *record = subject_access(subject, access);
    const struct access_trace *trace = &subject->frame.accesses[access];
    struct value address = trace->address;
    if (record->cause == CAUSE_PARAM_COPY && record->is_store) {
        if (address.kind == VALUE_FRAME && !(address.added & ADDED_UNKNOWN) &&
            stores_parameter(record, trace))
            return DETAIL_COPY;
        /* Small fields are packed into a word before they are copied, which hides their origin. */
        return address.kind == VALUE_OUTER || address.indexed || record->loop_depth ? DETAIL_CHANGE
                                                                                    : DETAIL_NONE;
    }
    if (address.added & ADDED_UNKNOWN)
        return DETAIL_INDEX;
    if (address.added & ADDED_COUNTER)
        return DETAIL_LOOP_INDEX;
    return value_is_address(address) && !address.indexed ? DETAIL_FIXED : DETAIL_NONE;
}
