#include "inject/timing/overlap.h"

#include <stdatomic.h>

#include "base/slot.h"
#include "inject/state/contexts.h"
#include "inject/state/notes.h"
#include "inject/state/root.h"

enum { STREAM_BITS = 10 };

/* A stream, mixed with the count of the trace's switches at its last traced launch. */
static _Atomic uint64_t last_traced[1 << STREAM_BITS];

static struct stream_end {
    uint32_t stream_id;
    uint64_t end_ns;
} ends[1 << STREAM_BITS];

bool overlap_note_traced(CUstream stream) {
    uintptr_t identity = contexts_stream_identity(stream);
    uint64_t mark = identity ^ (uint64_t)trace_switches() << 40;
    _Atomic uint64_t *slot = &last_traced[slot_of(identity, STREAM_BITS)];
    if (*slot == mark)
        return true;
    *slot = mark;
    return false;
}

void overlap_note_programmatic_event(void) {
    static atomic_bool is_said;
    if (!is_said && !atomic_exchange(&is_said, true))
        notes_remark("programmatic events let some kernels start early, and their times include "
                     "the wait for the kernel that they depend on");
}

int64_t overlap_note_record(const struct trace_record *record) {
    assert(root_is_locked());
    struct stream_end *last = &ends[record->stream_id % COUNT_OF(ends)];
    uint64_t earlier_end_ns = last->stream_id == record->stream_id ? last->end_ns : 0;
    uint64_t end_ns = record->start_ns + (uint64_t)record->duration_ns;
    *last =
        (struct stream_end){record->stream_id, end_ns > earlier_end_ns ? end_ns : earlier_end_ns};
    return earlier_end_ns > record->start_ns ? (int64_t)(earlier_end_ns - record->start_ns) : 0;
}
