/* Works out how many registers a call would need if nothing were spilled over it. That tells spills
 * which the call causes from those which the limit on registers would cause anyway. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Sets needed_registers of each call that has saved_bytes. It follows causes_assign. Past the limit
 * on work, calls are left without, which is no failure. */
bool pressure_find(const struct reader *reader);
