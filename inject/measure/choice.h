/* Asks the policy and the budget what a shape's next launch gets, and keeps the shape's reasons for
 * what it lacks. Each function takes the root lock. */
#pragma once

#include "inject/policy/budget.h"
#include "inject/state/shapes.h"

struct choice {
    enum collector_id collector;
    enum grant grant; /* With GRANT_REFUSED, the collector must not run. */
    struct conditions conditions;
    bool needs_results_read; /* Read them, and choose again. */
};

/* If the choice is COLLECTOR_NONE, the launch is counted as a plain one. */
struct choice choice_make(const struct context *context, struct shape *shape);

/* Notes why a collector gave nothing, or with NULL that it did not fail, and whether the shape is
 * now done. */
void choice_note_outcome(const struct context *context, struct shape *shape,
                         enum collector_id collector, const struct explanation *failure);

/* Makes the shapes that a failed collector has left without a result ask the policy again. */
void choice_reconsider_all(void);
