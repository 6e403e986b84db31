/* Shortens texts again where cutting has made different ones equal. */
#pragma once

#include <stddef.h>

struct shortened {
    const char *whole;
    char **text; /* From malloc. It may be replaced. */
};

/* Such a text becomes the start of its whole, and the places where that differs from the others,
 * in at most `width` bytes. If even those do not fit, it ends in a number. */
void differences_keep(const struct shortened *items, size_t count, size_t width);
