/* The statistics of timing several builds of a kernel in turns. In a turn, each runs once. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { FEWEST_TURNS = 5, MOST_TURNS = 15 };

/* One build's time in each turn so far. */
struct turns {
    int count;
    double ns[MOST_TURNS];
};

/* Whether `count` turns, which took `elapsed_ns` together, are enough. */
bool turns_are_enough(int count, int64_t elapsed_ns);

/* The rest need one turn at least, and no fewer of `shipped` than of `variant`. */

double turns_median_ns(const struct turns *turns);

/* Whether the variant is so much slower that more turns would not make it win. */
bool turns_is_hopeless(const struct turns *shipped, const struct turns *variant);

/* How far the variant's gain in a bad turn lies below the gain of its median. So a gain above this
 * was there in every turn, or from the eighth turn on in all but one. */
double turns_noise_ns(const struct turns *shipped, const struct turns *variant);
