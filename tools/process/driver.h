/* The few driver calls that the tool makes, always in a child process. They are declared here so
 * that the tool builds without CUDA's headers. */
#pragma once

#include <stddef.h>

#include "base/reason.h"

struct driver {
    int (*load_module)(void **module, const void *image);
    int (*get_function)(void **function, void *module, const char *name);
    int (*launch)(void *function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                  unsigned block_y, unsigned block_z, unsigned shared_bytes, void *stream,
                  void **values, void **extra);
    int (*synchronize)(void);
    int (*link_create)(unsigned count, int *options, void **values, void **link);
    int (*link_add)(void *link, int kind, void *data, size_t size, const char *name, unsigned count,
                    int *options, void **values);
    int (*link_complete)(void *link, void **cubin, size_t *size);
};

/* Loads the driver, and makes a context on the first GPU current. */
bool driver_open(struct driver *driver, struct reason *why);
