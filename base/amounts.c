#include "base/amounts.h"

#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "base/text.h"

enum kind { COUNT, PERCENT, THREADS, BYTES, TIME };

/* Times are sized in nanoseconds. */
static const struct unit {
    const char *word, *examples;
    enum kind kind;
    double size;
} units[] = {
    {"N", "500 or 1.5k", COUNT, 1},       {"PERCENT", "5% or 0.5", PERCENT, 1},
    {"THREADS", "256 or 1k", THREADS, 1}, {"BYTES", "512 or 48k", BYTES, 1},
    {"US", "50 or 2ms", TIME, 1e3},       {"MS", "500 or 2s", TIME, 1e6},
    {"SECONDS", "90 or 5min", TIME, 1e9},
};

static const struct {
    enum kind kind;
    const char *spellings; /* In lower case, and each between spaces. */
    double size;
} suffixes[] = {
    {COUNT, " k ", 1e3},           {COUNT, " m ", 1e6},
    {COUNT, " g ", 1e9},           {PERCENT, " % ", 1},
    {THREADS, " k ", 0x1p10},      {BYTES, " b ", 1},
    {BYTES, " k kb kib ", 0x1p10}, {BYTES, " m mb mib ", 0x1p20},
    {BYTES, " g gb gib ", 0x1p30}, {TIME, " ns ", 1},
    {TIME, " us µs μs ", 1e3},     {TIME, " ms ", 1e6},
    {TIME, " s sec ", 1e9},        {TIME, " m min ", 60e9},
    {TIME, " h ", 3600e9},
};

static const struct unit *unit_named(const char *word) {
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (strcmp(units[i].word, word) == 0)
            return &units[i];
    return &units[0];
}

/* 0 if the unit does not take the suffix. */
static double suffix_size(const char *suffix, const struct unit *unit) {
    char word[8] = " ";
    size_t length = strlen(suffix);
    if (!length)
        return unit->size;
    if (length + 3 > sizeof word || strchr(suffix, ' '))
        return 0;
    if (unit->kind == TIME && strcmp(suffix, "M") == 0) /* A million, or minutes? */
        return 0;
    for (size_t i = 0; i < length; i++)
        word[i + 1] = (char)(suffix[i] >= 'A' && suffix[i] <= 'Z' ? suffix[i] | ' ' : suffix[i]);
    word[length + 1] = ' ';
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (suffixes[i].kind == unit->kind && strstr(suffixes[i].spellings, word))
            return suffixes[i].size;
    return unit->kind == TIME && strcmp(word, " k ") == 0 ? 1000 * unit->size : 0;
}

/* Appends the digits at `*at` to `number`, and returns how many there were. */
static double take_digits(const char **at, double *number) {
    size_t count = strspn(*at, "0123456789");
    for (const char *end = *at + count; *at < end; ++*at)
        *number = *number * 10 + (**at - '0');
    return (double)count;
}

/* NAN if it is no number. It divides once, and last, so that 1.1k is exactly 1100. */
static double value_of(const char *at, const struct unit *unit) {
    double digits = 0;
    double exponent = 0;
    double whole_places = take_digits(&at, &digits);
    at += *at == '.';
    double decimals = take_digits(&at, &digits);
    if (*at == 'e' || *at == 'E') {
        bool is_negative = *++at == '-';
        at += is_negative || *at == '+';
        if (take_digits(&at, &exponent) == 0)
            return NAN;
        exponent = is_negative ? -exponent : exponent;
    }
    double size = suffix_size(at + (*at == ' ' && at[1]), unit);
    if (whole_places + decimals == 0 || size == 0)
        return NAN;
    exponent -= decimals;
    double above = digits * size;
    double below = unit->size;
    for (int place = 0; place < 400 && (place < exponent || place < -exponent); place++)
        *(exponent > 0 ? &above : &below) *= 10;
    return above / below;
}

bool amounts_read(const char *text, const char *unit, long most, double *number,
                  struct reason *why) {
    double value = value_of(text, unit_named(unit));
    if (isnan(value))
        return fail(why, "'%s' is not a number such as %s", text, unit_named(unit)->examples);
    if (value > (double)most)
        return fail(why, "'%s' is over the limit of %ld", text, most);
    *number = value;
    return true;
}

bool amounts_read_whole(const char *text, const char *unit, long least, long most, long *number,
                        struct reason *why) {
    if (text_to_long(text, least, most, number))
        return true;
    double value = value_of(text, unit_named(unit));
    long whole = value <= 0x1p53 ? (long)value : 0; /* Above that, a double skips some. */
    if ((double)whole != value || whole < least || whole > most)
        return fail(why, "'%s' is not a whole number from %ld to %ld", text, least, most);
    *number = whole;
    return true;
}
