#include "tools/print/quantity.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static struct quantity scaled(double number, double step, const char *const *units) {
    for (; fabs(number) >= 999.5 && units[1]; units++)
        number /= step;
    struct quantity out;
    snprintf(out.text, sizeof out.text, "%.*f%s", (fabs(number) < 99.95) + (fabs(number) < 9.995),
             number, *units);
    return out;
}

static struct quantity whole(double number, const char *unit) {
    struct quantity out;
    snprintf(out.text, sizeof out.text, fabs(number) < 100 ? "%.3g%s" : "%.0f%s", number, unit);
    return out;
}

struct quantity quantity_count(double count) {
    static const char *const units[] = {"", "k", "M", "G", "T", "P", NULL};
    return fabs(count) < 99999.5 ? whole(count, "") : scaled(count, 1000, units);
}

struct quantity quantity_time(double ns) {
    static const char *const units[] = {" us", " ms", " s", NULL};
    return scaled(ns / 1000, 1000, units);
}

struct quantity quantity_bytes(double bytes) {
    static const char *const units[] = {" B", " KiB", " MiB", " GiB", NULL};
    return fabs(bytes) < 9999.5 ? whole(bytes, " B") : scaled(bytes, 1024, units);
}

struct quantity quantity_percent(double percent) {
    struct quantity out = {"<0.1%"};
    if (percent > 99.9 && percent < 99.999999)
        percent = 99.9;
    if (percent <= 0 || percent >= 0.05)
        snprintf(out.text, sizeof out.text, "%.*f%%", percent != 0 && fabs(percent) < 99.95,
                 percent);
    return out;
}

struct quantity quantity_exact(double number) {
    struct quantity out;
    for (int digits = 15; digits <= 17; digits++) {
        snprintf(out.text, sizeof out.text, "%.*g", digits, number);
        if (strtod(out.text, NULL) == number)
            break;
    }
    return out;
}
