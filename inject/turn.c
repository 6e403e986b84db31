#include "inject/turn.h"

#include "base/clock.h"
#include "inject/root.h"

static atomic_bool taken, is_preparing;
static atomic_int forbidden;

struct patience turn_patience(void) {
    int64_t now_ns = clock_now_ns();
    return (struct patience){now_ns, now_ns};
}

bool turn_wait(struct patience *patience, int64_t grace_ns) {
    clock_pause(patience->started_ns);
    int64_t now_ns = clock_now_ns();
    if (now_ns - patience->started_ns < grace_ns)
        patience->counted_from_ns = now_ns;
    return now_ns - patience->counted_from_ns < root.deadline_ns;
}

bool turn_take(bool wait) {
    struct patience patience = turn_patience();
    while (forbidden || atomic_exchange(&taken, true))
        if (forbidden || !wait || !turn_wait(&patience, is_preparing ? LONGEST_PREPARATION_NS : 0))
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

bool turn_forbid(void) {
    forbidden++;
    /* The holder soon stops waiting for the GPU, so this waits mostly for calls to CUPTI. */
    for (struct patience patience = turn_patience(); taken;)
        if (!turn_wait(&patience, LONGEST_PREPARATION_NS))
            return false;
    return true;
}

void turn_allow(void) {
    forbidden--;
}

bool turn_is_wanted_back(void) {
    return forbidden > 0;
}
