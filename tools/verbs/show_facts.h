/* The lines that open `show`: time, registers, occupancy, traffic and stack. */
#pragma once

#include "tools/print/print.h"

/* `kernel` is the row of show.sql, whose stack_chain columns this fills in any format. `edges` is
 * the result of show_stack.sql, and `variants` that of sweep_rows.sql, or empty. */
void show_facts(enum format format, struct row kernel, const struct table *edges,
                const struct table *variants);
