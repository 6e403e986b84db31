/* For --graphs split: a private copy of an executable graph, whose nodes can be run one at a time
 * in its place. Each kernel is then an ordinary launch, which is counted and measured as any is. */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

struct split;

/* NULL unless the graph has only kernel, copy, memset and empty nodes, and graphs of those,
 * and its kernels have one context. */
struct split *split_create(CUgraph graph);
void split_free(struct split *split);

/* Whether some of its nodes could run at the same time. */
bool split_has_branches(const struct split *split);

/* Whether its kernels belong to this context, which for a green one is not its primary. */
bool split_can_run_in(const struct split *split, CUcontext context);

/* These follow a change to the executable graph. After a false, the copy must not be run. */
bool split_update(struct split *split, CUgraph graph);
bool split_set_kernel(struct split *split, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS *kernel);
bool split_set_enabled(struct split *split, CUgraphNode node, bool enabled);

/* Runs the nodes on `stream`, in an order that keeps their dependencies. Needs `context` current.
 */
CUresult split_run(const struct split *split, CUcontext context, CUstream stream);

/* An executable graph that does nothing, to be launched in place of the program's. NULL on failure.
 */
CUgraphExec split_substitute(struct split *split);
