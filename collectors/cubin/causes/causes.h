/* Gives every local access its cause. Callers are traced before their callees, so that a pointer
 * keeps the cause of the object it points to; what depends on the callee is settled afterwards. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Sets the cause of each access that the compiler has not marked as a spill, and each call's
 * saved_bytes. It follows sites_find. */
bool causes_assign(struct reader *reader);
