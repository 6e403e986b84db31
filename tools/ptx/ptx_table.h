/* A map from names to positions. NULL is an empty one. It points into the names' text. */
#pragma once

#include "tools/ptx/ptx_token.h"

struct ptx_table;

/* PTX_NONE if it is not there. */
int ptx_table_get(const struct ptx_table *table, struct ptx_token name);
void ptx_table_set(struct ptx_table **table, struct ptx_token name, int position);
void ptx_table_free(struct ptx_table *table);
