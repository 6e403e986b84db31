/* Takes CUPTI's callbacks, and hands each of the program's driver calls to its hook. */
#pragma once

#include "base/reason.h"

/* Subscribes to CUPTI. The callbacks do nothing until the root is active. Fails if another profiler
 * has subscribed. */
bool dispatch_subscribe(struct reason *why);

/* From now on every driver call passes replay/exclusion.h, and `after_launch` runs as each launch
 * of a kernel or a graph returns, unless it is NULL. */
bool dispatch_watch_all_calls(void (*after_launch)(void), struct reason *why);

/* A call that is under way may not get its second hook. */
void dispatch_unsubscribe(void);
