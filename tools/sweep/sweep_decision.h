/* The end of a sweep's report: what to change, what that gains, and what is best left alone. */
#pragma once

#include "tools/recording/recording.h"

/* The rows of one kernel in one sweep, as a table that borrows them from sweep_rows.sql's. */
struct table sweep_decision_rows_of_kernel(const struct table *all, size_t first);

/* Prints an item such as "2.50 times as fast at 64 registers ...", which starts with `subject`. */
void sweep_decision_print_winner(enum format format, const char *subject, struct row winner);

/* `all` are the rows of sweep_rows.sql, with their labels. */
void sweep_decision_print_winners(enum format format, const struct table *all);

/* The whole program's gain, and how to get it. `total` is from sweep_total.sql. */
void sweep_decision_print_total(const struct recording *recording, const struct table *total);

/* The kernels without a winner. */
void sweep_decision_print_others(enum format format, const struct table *all);
