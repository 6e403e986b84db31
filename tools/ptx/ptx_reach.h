/* A kernel with the functions and variables that it names, directly or through its callees. */
#pragma once

#include "tools/ptx/ptx_body.h"

struct ptx_reach {
    struct ptx_module module;
    const struct ptx_body *kernel;
    /* By position in the module. */
    bool *is_reached;
    struct ptx_body **bodies; /* NULL for what is not reached, or has no body. */
};

/* False if any of that is not understood. Free `reach` either way. */
bool ptx_reach_read(struct ptx_reach *reach, const char *text, const char *symbol,
                    struct reason *why);
void ptx_reach_free(struct ptx_reach *reach);

static inline const struct ptx_body *ptx_reach_body(const struct ptx_reach *reach,
                                                    const struct ptx_item *item) {
    return reach->bodies[ptx_module_position(&reach->module, item)];
}
