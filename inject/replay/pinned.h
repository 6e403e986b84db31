/* The program's pinned host memory during a replay. Its other threads may be writing there, so only
 * the bytes that the shipped kernel changes are ever put back, and any other change is an error.
 * The context must be idle for each call. */
#pragma once

#include "inject/replay/allocations.h"

/* Zeroed, it is empty. Release it with pinned_clear. */
struct pinned {
    ARRAY(struct pinned_buffer) buffers;
};

struct pinned_buffer {
    uint8_t *live;
    size_t bytes;
    uint8_t *before, *expected; /* NULL unless the kernel's arguments point into it. */
    uint64_t checksum;          /* Otherwise. */
};

/* A buffer that is not an argument is not saved, and only watched during the first launch. */
bool pinned_add(struct pinned *pinned, const struct allocation *allocation, bool is_argument,
                struct reason *why);
void pinned_clear(struct pinned *pinned);

/* Just before the shipped kernel's first launch, and after it. The second is false if a buffer
 * that is only watched has changed. */
void pinned_save(struct pinned *pinned);
bool pinned_note_expected(struct pinned *pinned);

enum pinned_state {
    PINNED_AS_EXPECTED,
    PINNED_OTHER_VALUES, /* In bytes that the shipped kernel writes. */
    PINNED_OTHER_BYTES,  /* Whether the kernel or the host wrote those cannot be told. */
};

/* After each later launch. */
enum pinned_state pinned_compare(const struct pinned *pinned);

/* After any launch, and after pinned_note_expected. */
void pinned_restore(const struct pinned *pinned);
