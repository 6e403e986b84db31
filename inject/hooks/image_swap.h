/* The library's part in `spillscope sweep`, which it shares a folder with.
 *
 * In the first run the library writes the PTX of each image that the program loads, as
 * CUBIN-IMAGE.ptx: CUBIN is the key of each cubin in the image, or 0, and IMAGE its checksum.
 * The units of an -rdc image go to CUBIN-IMAGE.units, with a NUL after each.
 * In later runs it loads IMAGE.cubin, where there is one, in the image's place. */
#pragma once

#include "inject/hooks/hook.h"

/* Before a call whose second argument is an image, or the name of its file. Outside a sweep they do
 * nothing. */
void image_swap_in_memory(const struct call *call);
void image_swap_file(const struct call *call);
