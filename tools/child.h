/* Runs the user's program as if the tool were not there. */
#pragma once

#include "base/reason.h"

struct child_result {
    int status;       /* As waitpid gives it. */
    bool interrupted; /* The tool was asked to stop meanwhile. */
};

/* Starts `command` in the tool's environment, passes signals on to it, and waits for it.
 * False if it cannot be started. */
bool child_run(char *const *command, struct child_result *result, struct reason *why);

/* The program's exit status. If a signal ended it, the tool ends by the same signal. */
int child_pass_on(int status);
