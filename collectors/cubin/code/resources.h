/* Reads what the compiler says of each function: resources, limits and its own version. */
#pragma once

#include "collectors/cubin/code/model.h"

/* Sets those fields in each function. It follows functions_read. */
bool resources_read(struct reader *reader);
