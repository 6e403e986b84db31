/* Charges the time that measuring holds the program to its budget. Between spending_begin and
 * spending_end the thread has the profiler lock, and all of that time counts unless it is excused.
 */
#pragma once

#include "inject/policy/budget.h"
#include "inject/state/shapes.h"

/* Once the settings are read. */
void spending_start(void);

/* Whether the shape may be measured now. Needs the root lock. */
enum grant spending_ask(const struct shape *shape);

bool spending_has_any_left(void);

/* Adds up the GPU's time anew, which shapes are compared with. */
void spending_update_gpu_time(void);

/* As last added up. Needs the root lock. */
double spending_gpu_time_ns(void);

/* The rest need the profiler lock. */

void spending_begin(void);

/* The time from now on is spent under `grant`; before the first call, under GRANT_MAJOR. */
void spending_use(enum grant grant);

/* So much of the time since then has cost the program nothing. */
void spending_excuse(int64_t ns);

void spending_end(void);
