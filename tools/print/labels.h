/* Short names for kernels and functions, which keep the part that tells them apart. */
#pragma once

#include <stddef.h>

struct label {
    const char *name; /* Demangled. */
    const char *hint; /* Added where equal names have different ones, such as a launch shape. */
    char *text;       /* The result, which the caller frees. */
};

/* Fills in each text, of at most `width` bytes; `width` is at least 16. */
void labels_make(struct label *labels, size_t count, size_t width);
