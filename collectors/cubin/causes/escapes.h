/* Finds the calls that take the address of an object in the frame. */
#pragma once

#include "collectors/cubin/causes/rules.h"

/* Sets takes_object and takes_copy of the calls in `subject`, one of `subjects`, and is_used of the
 * addresses that it passes and is given. Callees must be done before their callers. */
bool escapes_find(struct reader *reader, const struct subject *subjects, struct subject *subject);
