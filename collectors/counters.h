/* Hardware counters, from CUPTI's range profiler: one pass, one range around each launch.
 * A session belongs to a context. Every call needs that context current and, since CUPTI waits for
 * the GPU without a limit, idle. */
#pragma once

#include "collectors/api.h"
#include "schema/records.h"

struct counters;

/* Receives the result for the range opened with `tag`: a record, or NULL and the reason. */
typedef void counters_receiver(void *tag, const struct counters_record *record,
                               const struct reason *why);

/* Loads the profiler, which takes a tenth of a second the first time. Needs no context. */
bool counters_initialize(const struct api *api, struct reason *why);

/* Unloads it if it was loaded, once every session has been freed. */
void counters_deinitialize(const struct api *api);

/* Whether the counters could be taken now. It takes 80 ms, and leaves nothing behind. */
bool counters_are_free(const struct api *api, CUcontext context, struct reason *why);

/* Enables the range profiler, which SASS metrics need too. It does not take the counters yet. */
struct counters *counters_enable(const struct api *api, CUcontext context, int device,
                                 counters_receiver *receive, struct reason *why);

/* The chip's name, such as "GH100". */
const char *counters_chip(const struct counters *session);

/* Takes the counters and makes room for a range. Slow the first time: up to a second. */
bool counters_start(struct counters *session, struct reason *why);

/* A session keeps every other user out from its first start until it is freed. */
bool counters_are_held(const struct counters *session);

bool counters_open_range(struct counters *session, struct reason *why);

/* Ends the open range and queues it for the next decode; with a NULL `tag` its result is dropped.
 * After a failure the session must be freed. */
bool counters_close_range(struct counters *session, void *tag, struct reason *why);

/* Hands every queued result to the receiver, and stops until the next counters_start. */
void counters_decode(struct counters *session);

/* Decodes, and gives the counters back. If the context is not `idle`, makes no call that waits for
 * it, and reports what is queued as lost. */
void counters_free(struct counters *session, bool idle);
