/* What `report` says of whose the kernels are. `origins` holds the rows of report_origins.sql. */
#pragma once

#include "tools/print/print.h"

/* Fills the column `vendor` of a table of kernels, and `_from` unless all have one origin. */
void report_origins_label(const struct table *origins, const struct table *kernels);

/* Items on the one origin of all kernels, or on the share of vendors' libraries. */
void report_origins_print(enum format format, const struct table *origins);

/* An item for each of `suspects` that is a vendor's. They must have their `_label`. */
void report_origins_print_suspects(enum format format, const struct table *suspects);
