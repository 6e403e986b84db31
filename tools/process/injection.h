/* Sets up the tool's own environment so that the programs that it starts load the library, with
 * the settings that the user gave. */
#pragma once

#include "base/settings.h"
#include "tools/recording/output.h"

/* Checks and exports the invocation's settings, claims the output, and adds the library. Free
 * `output->path` afterwards, also after a failure. */
bool injection_prepare(const struct invocation *invocation, struct output *output,
                       struct reason *why);

/* Names the library in the driver's and NVTX's variables. Fails if the library is not at ../lib
 * from the tool, or another profiler is attached. */
bool injection_add_library(struct reason *why);

/* Changes a setting for the programs that start from now on; NULL unsets it. */
void injection_set(enum setting_id id, const char *text);
