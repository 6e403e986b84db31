/* One thread at a time may drive the counters and SASS metrics, or wait for the GPU: it has the
 * turn. None may while a stream is capturing, since a wait invalidates the capture, or while a
 * context is being destroyed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

/* Other threads allow so long for CUPTI to start. */
#define LONGEST_PREPARATION_NS (5 * SECOND)

/* With `wait`, waits up to the deadline for another thread's turn to end. */
bool turn_take(bool wait);
void turn_end(void);

/* Says that the turn's holder is starting CUPTI, which those who wait for it allow for. */
void turn_set_preparing(bool preparing);

/* Ends the current turn as soon as possible, and allows no other until turn_allow. These nest.
 * False if its holder did not end it in time, and may still be using CUPTI. */
bool turn_forbid(void);
void turn_allow(void);
bool turn_is_wanted_back(void);

/* A bounded wait for another thread. */
struct patience {
    int64_t started_ns, counted_from_ns;
};

struct patience turn_patience(void);

/* Pauses briefly. False once the deadline has passed. While the wait is younger than `grace_ns`,
 * its time does not count. */
bool turn_wait(struct patience *patience, int64_t grace_ns);
