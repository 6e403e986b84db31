/* Compiles PTX with the toolkit's ptxas, as a rebuild would, or else with the driver. */
#pragma once

#include "collectors/cubin/cubin.h"

/* Writes the cubin to `path`, and returns it read. On failure there is no file. */
struct cubin *compile_ptx(const char *text, int architecture, const char *path, struct reason *why);
