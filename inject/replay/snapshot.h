/* A copy of the program's device memory from before a launch, and of what the shipped kernel makes
 * of it. What does not fit on the GPU is kept on the host. The context must be idle for each call.
 */
#pragma once

#include "inject/replay/allocations.h"
#include "inject/replay/queue.h"
#include "schema/trials.h"

struct snapshot;

/* NULL on failure. The program's memory is not touched. */
struct snapshot *snapshot_take(const struct queue *queue, const struct allocation_list *memory,
                               struct reason *why);
void snapshot_free(struct snapshot *snapshot);

/* After the shipped kernel's first launch: what it wrote is what all others should write. */
bool snapshot_note_expected(struct snapshot *snapshot, struct reason *why);

/* After a further launch of it: a page in which it differs from itself proves nothing. */
bool snapshot_note_repetition(struct snapshot *snapshot, struct reason *why);

/* After a variant's launch. */
bool snapshot_compare(struct snapshot *snapshot, enum comparison *comparison, struct reason *why);

/* Queues copies that undo all the changes that these three have seen, and does not wait. */
bool snapshot_restore(struct snapshot *snapshot, struct reason *why);

/* Undoes every change, seen or not, and checks that the memory is as it was. */
bool snapshot_put_back(struct snapshot *snapshot, struct reason *why);
