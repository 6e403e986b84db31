/* Keeps two bytes of each instruction, and the jumps, so that stalls can be charged once the image
 * is gone. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Outlines each function that has a site or may be called. It follows causes_assign. Past the
 * limit on work, functions are left without an outline, which is no failure. */
bool outline_keep(struct reader *reader);

/* False without memory. Even then, function_record_clear frees what `to` holds. */
bool outline_copy(const struct outline *from, struct outline *to);
