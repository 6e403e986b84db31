/* What a recording says of a shape: its counts and times, and why any figure is missing. */
#pragma once

#include "inject/state/shapes.h"

/* Sets all of `record`, with its padding, so that a checksum tells a change. Needs the root lock.
 */
void shape_report(const struct shape *shape, struct shape_record *record);
