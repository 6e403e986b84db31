/* CUDA graphs. Their nodes fire no launch callback, so each executable graph's kernel nodes are
 * listed when it is made, and counted when it is launched. */
#pragma once

/* Adds the launches so far to the shapes. Needs the root's lock. */
void graphs_count_launches(void);
