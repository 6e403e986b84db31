#include "inject/replay/orders.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/log.h"
#include "inject/replay/exclusion.h"
#include "inject/replay/trial.h"
#include "inject/state/root.h"

/* A GPU that is busy, or a stream that is capturing, may not be at a later launch. */
enum { MOST_ATTEMPTS = 4 };

struct progress_of_order {
    _Atomic int64_t launches;
    atomic_int attempts;
};

static struct {
    const char *folder;
    struct trial_order *all;
    struct progress_of_order *progress; /* One for each. */
    size_t count;
} orders;

bool orders_read(const char *folder, struct reason *why) {
    size_t size = 0;
    char *path = trials_orders_path(folder);
    reason_set(why, REASON_OUT_OF_MEMORY);
    orders.folder = folder;
    orders.all = path ? (struct trial_order *)files_read(path, &size, why) : NULL;
    orders.count = size / sizeof *orders.all;
    orders.progress = orders.all ? calloc(orders.count + 1, sizeof *orders.progress) : NULL;
    free(path);
    return orders.progress != NULL;
}

static void report(const struct trial_order *order, const struct trial_outcome *outcome) {
    struct reason why;
    char *path = trials_path(orders.folder, order->kernel_key, "outcome");
    if (!(path || fail_memory(&why)) || !files_replace(path, outcome, sizeof *outcome, &why))
        log_line("%s", why.text);
    free(path);
}

static bool is_last(const struct trial_order *order) {
    for (size_t i = 0; i < orders.count; i++)
        if (&orders.all[i] != order && orders.progress[i].attempts < MOST_ATTEMPTS)
            return false;
    return true;
}

static void replay_alone(const struct trial_order *order, struct context *context,
                         const struct shape *shape, const struct program_launch *launch,
                         struct trial_outcome *outcome) {
    if (!exclusion_take()) {
        outcome->end = TRIAL_REFUSED;
        reason_set(&outcome->reason, REASON_GPU_BUSY);
        report(order, outcome);
        return;
    }
    bool switched = contexts_make_current(context->handle);
    trial_run(orders.folder, order, context, shape, launch, is_last(order), outcome);
    report(order, outcome);
    /* No exit handler may run, and no other thread: they would go on with wrong memory. */
    if (outcome->end != TRIAL_FINISHED && outcome->end != TRIAL_REFUSED)
        _exit(TRIAL_EXIT_STATUS);
    contexts_restore_current(switched);
    exclusion_release();
}

static bool may_pass(const struct trial_outcome *outcome) {
    return outcome->end == TRIAL_REFUSED &&
           (outcome->reason.code == REASON_GPU_BUSY || outcome->reason.code == REASON_CAPTURING);
}

/* Returns whether a later launch should try again. */
static bool claim_and_replay(const struct trial_order *order, struct context *context,
                             const struct shape *shape, const struct program_launch *launch) {
    struct trial_outcome *outcome = calloc(1, sizeof *outcome);
    char *path = outcome ? trials_path(orders.folder, order->kernel_key, "claim") : NULL;
    int claim = path ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    bool tries_again = false;
    if (claim >= 0) {
        close(claim);
        replay_alone(order, context, shape, launch, outcome);
        tries_again = may_pass(outcome) && unlink(path) == 0;
    }
    free(path);
    free(outcome);
    return tries_again;
}

void orders_offer_launch(struct context *context, const struct shape *shape,
                         const struct program_launch *launch) {
    for (size_t i = 0; i < orders.count; i++) {
        const struct trial_order *order = &orders.all[i];
        struct progress_of_order *progress = &orders.progress[i];
        if (order->kernel_key != shape->kernel->identity.key ||
            memcmp(&order->dimensions, &shape->dimensions, sizeof order->dimensions) != 0 ||
            progress->launches++ < order->launches_before || progress->attempts >= MOST_ATTEMPTS)
            continue;
        progress->attempts += claim_and_replay(order, context, shape, launch) ? 1 : MOST_ATTEMPTS;
    }
}
