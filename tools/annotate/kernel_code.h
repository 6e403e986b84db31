/* Finds the cubin that a recorded kernel came from. Each candidate is checked against the kernel's
 * checksum, so another build is never taken for it. */
#pragma once

#include "collectors/cubin/file/bytes.h"
#include "tools/recording/recording.h"

/* Both return the cubin, whose data the caller frees, or else nothing and a reason. `kernel` is a
 * row of annotation_kernel.sql. */

/* From the recording, or else from the file that was inspected or run, if that is still there. */
struct bytes kernel_code_find(const struct recording *recording, struct row kernel,
                              struct reason *why);

/* From an executable, a library, an object, a fatbin or a cubin. */
struct bytes kernel_code_in_file(const char *path, struct row kernel, struct reason *why);
