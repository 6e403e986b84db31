/* For the unit tests that, given a cubin's path, print what the reader finds in it. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "collectors/cubin/cubin.h"

/* NULL, with the reason on standard error, if it cannot be read. */
static inline struct cubin *cubin_file_read(const char *path) {
    struct reason why;
    size_t size = 0;
    char *image = files_read(path, &size, &why);
    struct cubin *cubin = image ? cubin_read((struct bytes){(uint8_t *)image, size}, &why) : NULL;
    free(image);
    if (!cubin)
        fprintf(stderr, "%s\n", why.text);
    return cubin;
}
