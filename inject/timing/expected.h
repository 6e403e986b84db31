/* Says which shape a trace record belongs to. A launch's record carries the correlation of its
 * call. The records of a graph all carry the same one, so they are matched by name and sizes.
 * CUPTI can give a kernel the name of one that was unloaded before it; then the sizes decide. */
#pragma once

#include "collectors/trace.h"
#include "inject/state/shapes.h"

/* What a launch's time is good for; see struct shape_times. */
enum time_kind { TIME_UNDISTURBED, TIME_MEASURED, TIME_MARKED, TIME_HELD };

/* Before a traced launch, and after one that failed. Neither takes a lock. */
void expected_add_launch(uint32_t correlation, const struct shape *shape, enum time_kind kind);
void expected_cancel_launch(uint32_t correlation);

/* For a kernel node of a graph, with the sizes that the program gave. Takes the root lock. */
void expected_add_node(const struct context *context, struct shape *shape,
                       const struct dimensions *dimensions);

/* When a module is about to be unloaded, and before a loaded one is made known. Without the root
 * lock. */
void expected_note_unload(void);
void expected_note_load(void);

/* Drops those records of a graph's launch that have not come yet. Takes the root lock. */
void expected_ignore_graph_launch(uint32_t correlation);

/* The record's shape, with the `kind` that was given for its launch, or NULL if it is not to be
 * recorded. Call it once for each record, with the root lock. */
struct shape *expected_match(const struct trace_record *record, enum time_kind *kind);
