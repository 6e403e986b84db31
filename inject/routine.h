/* A shortcut past launches.c, for a launch with which nothing is left to do but count it. Most
 * launches of a long run are such. What stays true of a shape is remembered for each thread; what
 * can change is asked at every launch. */
#pragma once

#include "collectors/api.h"
#include "inject/catalog.h"

/* For a launch that was neither skipped nor traced. */
void routine_remember(struct caller *caller, struct context *context, CUfunction handle,
                      const struct dimensions *dimensions, struct shape *shape);

/* For each callback of a driver call. False if it must go the long way. It keeps errno, and makes
 * no call to the driver. */
bool routine_take(CUpti_CallbackId id, const CUpti_CallbackData *data);
