/* The PTX in an image that a program hands to the driver. */
#pragma once

#include "base/containers.h"
#include "collectors/cubin/file/bytes.h"

struct ptx_source {
    char *text;                  /* The caller frees it. */
    uint64_t cubin_checksums[8]; /* Of the image's cubins that the device could run. */
    size_t cubin_count;
};

/* The extent of an image in memory: a fatbin, the runtime's wrapper of one, a cubin, or PTX. It is
 * trusted as the driver trusts it. For an -rdc program it is the linked image, which has no
 * PTX of its own. */
struct bytes ptx_image_at(const void *image);

/* The newest PTX that `architecture` can compile: a fatbin's, the image itself, or the copy in a
 * cubin built with -lineinfo. False if there is none. */
bool ptx_extract(struct bytes image, int architecture, struct ptx_source *source);

struct ptx_units {
    ARRAY(char *) texts;
    uint64_t cubin_checksums[8]; /* Of the linked image's cubins that the device could run. */
    size_t cubin_count;
};

/* The PTX of each relocatable unit behind the runtime's wrapper of a linked -rdc image. `image` is
 * what the program handed to the driver. False, with nothing to free, for any other image, if a
 * unit has no PTX that `architecture` can compile, and without memory. */
bool ptx_extract_units(const void *image, int architecture, struct ptx_units *units);
void ptx_units_free(struct ptx_units *units);
