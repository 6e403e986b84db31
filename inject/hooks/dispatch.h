/* Takes CUPTI's callbacks, and hands each of the program's driver calls to its hook. */
#pragma once

#include "base/reason.h"

/* Subscribes to CUPTI. The callbacks do nothing until the root is active. Fails if another profiler
 * has subscribed. */
bool dispatch_subscribe(struct reason *why);

/* A call that is under way may not get its second hook. */
void dispatch_unsubscribe(void);
