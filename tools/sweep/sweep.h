/* One sweep under way: what its steps share. */
#pragma once

#include "tools/process/recorded_run.h"
#include "tools/recording/output.h"
#include "tools/sweep/sweep_plan.h"

/* The first is the default. `auto` reruns what cannot be replayed, and `replay` leaves it out. */
enum method { METHOD_AUTO, METHOD_REPLAY, METHOD_RERUN };

struct sweep {
    char *const *command;
    const char *build;
    enum method method;
    struct sweep_wishes wishes;
    long timeout_seconds;

    struct output output;
    char *folder; /* Shared with the library. */
    sqlite3 *database;
    struct child_result shipped;
    struct plan plan;
    int runs; /* So many have been announced. */
};

/* How long the program as shipped, or a build, may take. */
int64_t sweep_first_limit_ns(const struct sweep *sweep);

/* As recorded_run_execute, for a later run that tries so many variants of each kernel. */
bool sweep_execute(const struct sweep *sweep, int variants, struct recorded_run *recorded,
                   struct reason *why);

/* Why a run cannot be compared with the program as shipped. Empty if it can. */
struct reason sweep_fault_of(const struct sweep *sweep, struct child_result result);

/* Runs that are merged later have higher ids. */
bool sweep_last_run(const struct sweep *sweep, int64_t *run_id, struct reason *why);

bool sweep_save(struct sweep *sweep, struct reason *why);

/* These two are NULL for an empty reason. */
static inline struct cell sweep_sentence_cell(const struct reason *reason) {
    return cell_text(*reason->text ? reason->text : NULL);
}

static inline struct cell sweep_code_cell(const struct reason *reason) {
    return cell_text(*reason->text ? reason_code_name(reason->code) : NULL);
}
