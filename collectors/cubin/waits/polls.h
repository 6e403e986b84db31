/* Classifies the instructions that a loop can wait with, called polls: those that can see what
 * another thread or the host wrote, and sleeps. */
#pragma once

#include "collectors/cubin/sass/instruction.h"

enum poll {
    POLL_FLAG = 1 << 0,   /* A volatile, relaxed, acquiring or uncached load, or a clock. */
    POLL_ATOMIC = 1 << 1, /* An atomic on global memory that returns the old value. */
    POLL_FENCE = 1 << 2,  /* It makes plain loads see what others wrote. */
    POLL_SLEEP = 1 << 3,
    POLL_CANDIDATES = POLL_FLAG | POLL_ATOMIC | POLL_FENCE | POLL_SLEEP,

    POLL_PLAIN = 1 << 4,  /* Any other load of global memory that may change. */
    POLL_SHARED = 1 << 5, /* A read of shared memory or of an mbarrier. */
    POLL_TICKET = 1 << 6, /* Never from polls_of: an atomic that takes a queue's next index. */
};

/* One of enum poll, or 0. */
unsigned polls_of(struct instruction instruction, int architecture);

/* Whether it is a load through the read-only cache, which sees no store of its own launch. */
bool polls_is_read_only(struct instruction instruction, int architecture);
