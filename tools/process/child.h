/* Runs a program with the tool's terminal, signals and exit status passed through, and
 * optionally with a time limit. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/reason.h"

/* Zeroed, there is no limit, and the program has the tool's output. */
struct child_options {
    int64_t limit_ns; /* Then it is killed, with all that it started. */
    const char *log;  /* A file for its standard output and error. */
    bool without_library;
};

struct child_result {
    int status; /* As waitpid gives it. */
    bool timed_out;
    int64_t elapsed_ns;
};

/* Starts `command` in the tool's environment, passes signals on to it, and waits for it.
 * False if it cannot be started. */
bool child_run(char *const *command, struct child_options options, struct child_result *result,
               struct reason *why);

/* Runs `work` for each index below `count`, each in a forked copy of the tool, and as many at a
 * time as there are processors. What `work` returns is that copy's exit status. A copy is killed,
 * with all that it started, at its time limit or at an interruption, after which no more start. The
 * status of one that never started is that of a process killed by SIGKILL. */
void child_fork_all(size_t count, int (*work)(size_t index, void *state), void *state,
                    int64_t limit_ns, struct child_result *results);

/* From now on SIGHUP, SIGINT, SIGQUIT and SIGTERM do not end the tool, even while no program
 * runs. They only set child_interruption. */
void child_defer_signals(void);

/* Between these two, such a signal reaches a program that is running, and otherwise waits for the
 * release. So it neither ends the tool nor changes child_interruption while results are saved. */
void child_hold_signals(void);
void child_release_signals(void);

/* The last of those signals that has arrived, or 0. */
int child_interruption(void);

/* Turns a status from waitpid into the tool's exit status. If a signal ended the program, the
 * tool ends by the same signal. */
int child_pass_on(int status);
