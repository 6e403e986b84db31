/* Which file each module's code came from: the executable or library that holds its image. For an
 * image that was made or unpacked at run time, it is the file that asked the driver to load it. */
#pragma once

/* Once, when the library starts. */
void origins_prepare(void);

/* The results of these two last as long as the process, and are NULL where they are not known. */

/* Inside the call that loads `image`. */
const char *origins_of_image(const void *image);
const char *origins_of_file(const char *path);

/* The rest need the root lock. `handle` is a CUmodule or a CUlibrary. The driver reuses handles, so
 * every load must be put, also with a NULL origin. */
void origins_put(const void *handle, const char *origin);
const char *origins_find(const void *handle);
