/* Formats counts, times, sizes and percentages with their units, for people to read. */
#pragma once

/* Returned by value, so that several can go into one printf. */
struct quantity {
    char text[48];
};

/* Exact under 100,000, and then three digits: 215M. */
struct quantity quantity_count(double count);
struct quantity quantity_time(double ns);
struct quantity quantity_bytes(double bytes);

/* What is not quite 0 or 100 is never rounded to it. */
struct quantity quantity_percent(double percent);

/* The shortest text that reads back as the same number. */
struct quantity quantity_exact(double number);
