#include "tools/sweep/sweep.h"

#include <sys/wait.h>

#include "base/clock.h"

extern const char sweep_mark_sql[];

/* Without --timeout. A limit that makes a kernel spill can slow it thirtyfold. */
enum { FIRST_RUN_SECONDS = 3600, SPARE_SECONDS = 60, SLOWEST_RATIO = 30 };

int64_t sweep_first_limit_ns(const struct sweep *sweep) {
    return (sweep->timeout_seconds ? sweep->timeout_seconds : FIRST_RUN_SECONDS) * SECOND;
}

bool sweep_execute(const struct sweep *sweep, int variants, struct recorded_run *recorded,
                   struct reason *why) {
    int64_t limit_ns =
        sweep->timeout_seconds
            ? sweep_first_limit_ns(sweep)
            : variants * (SPARE_SECONDS * SECOND + SLOWEST_RATIO * sweep->shipped.elapsed_ns);
    return recorded_run_execute(recorded, sweep->command,
                                (struct child_options){.limit_ns = limit_ns}, sweep->output.path,
                                why);
}

struct reason sweep_fault_of(const struct sweep *sweep, struct child_result result) {
    struct reason fault = {0};
    if (result.timed_out)
        reason_set(&fault, REASON_RUN_TIMED_OUT);
    else if (WIFSIGNALED(result.status))
        reason_format(&fault, "the run was killed by signal %d", WTERMSIG(result.status));
    else if (result.status != sweep->shipped.status)
        reason_format(&fault, "the run's exit status changed to %d", WEXITSTATUS(result.status));
    return fault;
}

bool sweep_last_run(const struct sweep *sweep, int64_t *run_id, struct reason *why) {
    struct table last = {0};
    bool read = table_query(&last, sweep->database, "SELECT max(run_id) AS id FROM runs", 0, why);
    *run_id = read ? row_integer((struct row){&last, 0}, "id") : 0;
    table_clear(&last);
    return read;
}

bool sweep_save(struct sweep *sweep, struct reason *why) {
    return database_run(sweep->database, sweep_mark_sql, why) &&
           output_save(&sweep->output, sweep->database, why);
}
