/* The stream to which a replay gives its work, and waits for that work which have a time limit. The
 * context must be current. */
#pragma once

#include "inject/measure/isolation.h"
#include "inject/state/root.h"

struct queue {
    CUcontext context;
    CUstream stream; /* That of the program's launch. */
    CUevent event;
};

/* Calls the driver. On failure `why` names the call and the error. */
#define DRIVER_TRY(why, function, ...) \
    queue_check(#function, root_api()->function(__VA_ARGS__), why)
bool queue_check(const char *call, CUresult result, struct reason *why);

/* Call queue_close afterwards, also after a failure. */
bool queue_open(struct queue *queue, CUcontext context, CUstream stream, struct reason *why);
void queue_close(struct queue *queue);

/* Waits for all the work of the context. */
enum drained queue_wait(const struct queue *queue, int64_t limit_ns);

/* The same for copies and comparisons, which are sure to end. */
bool queue_finish(const struct queue *queue, struct reason *why);
