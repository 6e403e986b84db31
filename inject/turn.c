#include "inject/turn.h"

#include "base/clock.h"
#include "inject/root.h"

#define LONGEST_PREPARATION_NS (5 * SECOND)

static atomic_bool taken, is_preparing;
static atomic_int forbidden;

struct patience turn_patience(void) {
    int64_t now_ns = clock_now_ns();
    return (struct patience){now_ns, now_ns};
}

bool turn_wait(struct patience *patience, bool preparing) {
    clock_pause(patience->started_ns);
    int64_t now_ns = clock_now_ns();
    if (preparing && now_ns - patience->started_ns < LONGEST_PREPARATION_NS)
        patience->counted_from_ns = now_ns;
    return now_ns - patience->counted_from_ns < root.deadline_ns;
}

bool turn_take(bool wait) {
    struct patience patience = turn_patience();
    while (forbidden || atomic_exchange(&taken, true))
        if (forbidden || !wait || !turn_wait(&patience, is_preparing))
            return false;
    if (!forbidden)
        return true;
    taken = false;
    return false;
}

void turn_end(void) {
    taken = false;
}

void turn_set_preparing(bool preparing) {
    is_preparing = preparing;
}

void turn_forbid(void) {
    forbidden++;
    /* The holder stops waiting for the GPU at once, so this waits for calls to CUPTI only. */
    for (struct patience patience = turn_patience(); taken && turn_wait(&patience, true);)
        ;
}

void turn_allow(void) {
    forbidden--;
}

bool turn_is_wanted_back(void) {
    return forbidden > 0;
}
