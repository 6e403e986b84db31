/* Puts the text of the source beside the figures of its lines. */
#pragma once

#include "tools/recording/recording.h"

/* `kernel` is a row of annotation_kernel.sql. `lines` are those of annotation_lines.sql, and get
 * their text. `source` and `files` are made as annotation.h describes them. */
void annotated_source_add(const struct recording *recording, struct row kernel,
                          const char *const *source_dirs, struct table *lines, struct table *source,
                          struct table *files);
