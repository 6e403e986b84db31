#include "inject/measure/spending.h"

#include <math.h>

#include "base/clock.h"
#include "inject/state/profiler_lock.h"
#include "inject/state/root.h"

static struct budget budget;
static double gpu_ns; /* Under the root lock. */

/* Under the profiler lock. */
static enum grant current_grant;
static int64_t charged_until_ns;

void spending_start(void) {
    budget.share = root.overhead_share;
}

enum grant spending_ask(const struct shape *shape) {
    return budget_ask(&budget, clock_now_ns() - root.started_ns, shapes_time_so_far_ns(shape),
                      gpu_ns);
}

bool spending_has_any_left(void) {
    return budget_ask(&budget, clock_now_ns() - root.started_ns, INFINITY, 0) != GRANT_REFUSED;
}

void spending_update_gpu_time(void) {
    root_lock();
    gpu_ns = 0;
    FOR_EACH_SHAPE (shape)
        gpu_ns += fmax(shapes_time_so_far_ns(shape), 0);
    root_unlock();
}

double spending_gpu_time_ns(void) {
    assert(root_is_locked());
    return gpu_ns;
}

void spending_begin(void) {
    current_grant = GRANT_MAJOR;
    charged_until_ns = clock_now_ns();
}

void spending_use(enum grant grant) {
    assert(profiler_lock_is_mine());
    int64_t now_ns = clock_now_ns();
    budget_charge(&budget, current_grant, now_ns - charged_until_ns);
    charged_until_ns = now_ns;
    current_grant = grant;
}

void spending_excuse(int64_t ns) {
    assert(profiler_lock_is_mine());
    charged_until_ns += ns;
}

void spending_end(void) {
    spending_use(GRANT_MAJOR);
}
