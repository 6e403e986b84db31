#include "inject/state/holds.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/clock.h"
#include "collectors/trace.h"
#include "inject/state/waiting.h"

enum { KEPT_HOLDS = 1024 };

#define SHORTEST_HOLD_NS (50 * MICROSECOND)
#define LONG_HOLD_NS (2 * MILLISECOND)

static atomic_bool has_long_hold;

/* The latest holds, in the order of their ends. */
static struct {
    pthread_mutex_t lock;
    struct hold {
        uint64_t start_ns, end_ns;
    } ring[KEPT_HOLDS];
    size_t count;
} holds = {.lock = PTHREAD_MUTEX_INITIALIZER};

uint64_t holds_begin(void) {
    return waiting_has_any_kernel() ? trace_now_ns() : 0;
}

void holds_end(uint64_t began_ns) {
    if (!began_ns)
        return;
    uint64_t now_ns = trace_now_ns();
    pthread_mutex_lock(&holds.lock);
    if (now_ns >= began_ns + SHORTEST_HOLD_NS)
        holds.ring[holds.count++ % KEPT_HOLDS] = (struct hold){began_ns, now_ns};
    pthread_mutex_unlock(&holds.lock);
    if (now_ns >= began_ns + LONG_HOLD_NS)
        has_long_hold = true;
}

bool holds_take_long_one(void) {
    return atomic_exchange(&has_long_hold, false);
}

int64_t holds_within_ns(uint64_t start_ns, int64_t duration_ns) {
    uint64_t until_ns = start_ns + (uint64_t)duration_ns;
    int64_t held_ns = 0;
    pthread_mutex_lock(&holds.lock);
    /* From the latest back. `until_ns` moves, so that threads held together count once. */
    for (size_t age = 1; age <= holds.count && age <= KEPT_HOLDS; age++) {
        struct hold hold = holds.ring[(holds.count - age) % KEPT_HOLDS];
        if (hold.end_ns <= start_ns)
            break;
        uint64_t from_ns = hold.start_ns > start_ns ? hold.start_ns : start_ns;
        uint64_t to_ns = hold.end_ns < until_ns ? hold.end_ns : until_ns;
        if (from_ns < to_ns) {
            held_ns += (int64_t)(to_ns - from_ns);
            until_ns = from_ns;
        }
    }
    pthread_mutex_unlock(&holds.lock);
    return held_ns;
}
