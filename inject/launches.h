/* A kernel launch, from the callback before it until the one after it. */
#pragma once

#include "inject/catalog.h"

struct launch {
    struct context *context;
    struct shape *shape;
    enum action action;
    bool is_counted;
    bool is_untraced; /* Its time is left to the estimate. */
};
