/* Copies what the library knows into a store. For one thread at a time. */
#pragma once

#include "schema/store.h"

/* Puts in what has changed since the last call, and says whether anything has. */
bool snapshot_take(struct store *store);
