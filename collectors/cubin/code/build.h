/* Reads how each function was built, from what the compiler left beside the code. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Sets is_debug, is_rdc and drops_max_registers. It follows sites_find. */
bool build_read(struct reader *reader);
