#include "inject/replay/pinned.h"

#include <stdlib.h>

/* Each saved buffer is held twice. */
#define MOST_SAVED_BYTES ((size_t)4 << 30)

bool pinned_add(struct pinned *pinned, const struct allocation *allocation, bool is_argument,
                struct reason *why) {
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the driver's addresses are integers. */
    struct pinned_buffer buffer = {.live = (uint8_t *)allocation->address,
                                   .bytes = allocation->bytes};
    if (is_argument) {
        buffer.before = buffer.bytes <= MOST_SAVED_BYTES ? malloc(2 * buffer.bytes) : NULL;
        if (!buffer.before)
            return fail_as(why, REASON_SNAPSHOT_TOO_LARGE);
        buffer.expected = buffer.before + buffer.bytes;
    }
    if (ARRAY_PUSH(pinned->buffers, buffer))
        return true;
    free(buffer.before);
    return fail_memory(why);
}

void pinned_clear(struct pinned *pinned) {
    FOR_EACH (buffer, pinned->buffers)
        free(buffer->before);
    free(pinned->buffers.items);
    *pinned = (struct pinned){0};
}

void pinned_save(struct pinned *pinned) {
    FOR_EACH (buffer, pinned->buffers) {
        if (buffer->before)
            memcpy(buffer->before, buffer->live, buffer->bytes);
        else
            buffer->checksum = names_checksum(buffer->live, buffer->bytes, 0);
    }
}

bool pinned_note_expected(struct pinned *pinned) {
    bool is_unchanged = true;
    FOR_EACH (buffer, pinned->buffers) {
        if (buffer->before)
            memcpy(buffer->expected, buffer->live, buffer->bytes);
        else
            is_unchanged &= buffer->checksum == names_checksum(buffer->live, buffer->bytes, 0);
    }
    return is_unchanged;
}

enum pinned_state pinned_compare(const struct pinned *pinned) {
    enum pinned_state state = PINNED_AS_EXPECTED;
    FOR_EACH (buffer, pinned->buffers) {
        if (!buffer->before || memcmp(buffer->live, buffer->expected, buffer->bytes) == 0)
            continue;
        state = PINNED_OTHER_VALUES;
        for (size_t at = 0; at < buffer->bytes; at++)
            if (buffer->live[at] != buffer->expected[at] &&
                buffer->before[at] == buffer->expected[at])
                return PINNED_OTHER_BYTES;
    }
    return state;
}

void pinned_restore(const struct pinned *pinned) {
    FOR_EACH (buffer, pinned->buffers) {
        if (!buffer->before || memcmp(buffer->before, buffer->expected, buffer->bytes) == 0)
            continue;
        for (size_t at = 0; at < buffer->bytes; at++)
            if (buffer->before[at] != buffer->expected[at])
                buffer->live[at] = buffer->before[at];
    }
}
