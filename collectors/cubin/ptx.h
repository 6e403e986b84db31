/* The PTX in an image that a program hands to the driver. */
#pragma once

#include "collectors/cubin/file/bytes.h"

struct ptx_source {
    char *text;                  /* The caller frees it. */
    uint64_t cubin_checksums[8]; /* Of the image's cubins that the device could run. */
    size_t cubin_count;
};

/* The extent of an image in memory: a fatbin, the runtime's wrapper of one, a cubin, or PTX. It is
 * trusted as the driver trusts it. Empty for a wrapper of -rdc code, whose PTX is not whole. */
struct bytes ptx_image_at(const void *image);

/* The newest PTX that `architecture` can compile: a fatbin's, the image itself, or the copy in a
 * cubin built with -lineinfo. False if there is none. */
bool ptx_extract(struct bytes image, int architecture, struct ptx_source *source);
